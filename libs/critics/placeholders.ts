export const PLACEHOLDERS = ['prompt', 'promptFile', 'model', 'workItem', 'specDir', 'cwd'] as const;

const PLACEHOLDER = /\{([A-Za-z_]\w*)\}/g;

export function placeholdersIn(args: readonly string[]): string[] {
  return args.flatMap((arg) => [...arg.matchAll(PLACEHOLDER)].map(([, name = '']) => name));
}

/** One pass, so that a placeholder inside a prompt stays text. */
export function fillPlaceholders(
  args: readonly string[],
  values: Record<(typeof PLACEHOLDERS)[number], string>,
): string[] {
  const known = new Map(Object.entries(values));
  return args.map((arg) => arg.replace(PLACEHOLDER, (written, name: string) => known.get(name) ?? written));
}
