export interface Block {
  failed: boolean;
  lines: string[];
}

/** Cuts control-mode output into one block for each command, and drops the notifications between them. */
export function blockReader(onBlock: (block: Block) => void): (chunk: string) => void {
  let partial = '';
  let open: { stamp: string; lines: string[] } | undefined;
  return (chunk) => {
    const lines = (partial + chunk).split('\n');
    partial = lines.pop() ?? '';
    for (const line of lines) {
      if (!open) {
        if (line.startsWith('%begin ')) open = { stamp: line.slice('%begin '.length), lines: [] };
      } else if (line === `%end ${open.stamp}` || line === `%error ${open.stamp}`) {
        // Only the matching stamp ends a block, since a captured pane can show anything.
        onBlock({ failed: line.startsWith('%error'), lines: open.lines });
        open = undefined;
      } else open.lines.push(line);
    }
  };
}
