import type { Evidence, Observation } from './types.ts';

export type InputBox = { state: 'empty' } | { state: 'draft'; text: string } | { state: 'hidden' };

interface Cell {
  character: string;
  faint: boolean;
  inverse: boolean;
}

const RULE = /^─{3,}.*─$/;
const PROMPT_WIDTH = 2;

/**
 * Reads an input box: the rows around the cursor between two rules,
 * beginning with `prompt`. Whatever does not look exactly like an empty box is not one.
 */
export function readInputBox(screen: readonly string[], cursor: Evidence['pane']['cursor'], prompt: string): InputBox {
  const rows = toCells(screen);
  const isRule = (row: Cell[]): boolean => RULE.test(textOf(row).trim());
  const top = rows.findLastIndex((row, y) => y < cursor.y && isRule(row));
  const bottom = rows.findIndex((row, y) => y > cursor.y && isRule(row));
  const box = rows.slice(top + 1, bottom);
  const [first] = box;
  const sign = first?.[0]?.character;
  if (top < 0 || bottom < 0 || !first || (sign !== prompt && sign !== '!')) return { state: 'hidden' };

  const typed = box.map((row) => textOf(withoutPlaceholder(row.slice(PROMPT_WIDTH))).trim()).join('\n');
  const isEmpty = sign === prompt && typed.trim() === '' && cursor.x === PROMPT_WIDTH && cursor.y === top + 1;
  return isEmpty ? { state: 'empty' } : { state: 'draft', text: sign === '!' ? `!${typed}` : typed };
}

/** With no turn running, whatever hides the box is a dialog or a picker. */
export function betweenTurns(box: InputBox): Observation {
  if (box.state === 'draft') return { state: 'draft', draft: box.text };
  return { state: box.state === 'empty' ? 'idle' : 'dialog' };
}

/** A placeholder is faint, except for its first letter when the cursor is drawn over it. */
function withoutPlaceholder(cells: Cell[]): Cell[] {
  return cells.filter((cell, x) => !cell.faint && !(x === 0 && cell.inverse && cells[1]?.faint));
}

function textOf(cells: readonly Cell[]): string {
  return cells.map(({ character }) => character).join('');
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are the escape codes in a captured pane
const TOKEN = /\x1b\[([\d;:]*)m|\x1b\].*?(?:\x07|\x1b\\)|[^\x0e\x0f]/gu;

/** A style lasts across rows, as tmux prints only the changes. */
function toCells(screen: readonly string[]): Cell[][] {
  const style = { faint: false, inverse: false };
  return screen.map((row) => {
    const cells: Cell[] = [];
    for (const [token, codes] of row.matchAll(TOKEN)) {
      if (!token.startsWith('\x1b')) cells.push({ character: token, ...style });
      // The numbers inside a colour are not codes.
      for (const code of codes?.replace(/(?<!\d)[345]8;(?:5;\d+|2;\d+;\d+;\d+)/g, '39').split(';') ?? []) {
        if (['', '0', '2', '22'].includes(code)) style.faint = code === '2';
        if (['', '0', '7', '27'].includes(code)) style.inverse = code === '7';
      }
    }
    return cells;
  });
}
