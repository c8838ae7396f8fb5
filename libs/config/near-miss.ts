import { distance } from 'fastest-levenshtein';

/** Drops what people vary without meaning anything: letter case, snake_case, kebab-case, stray spaces. */
export function foldName(name: string): string {
  return name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}

/** The name that `written` is most likely a typo of, if there is one. */
export function nearMiss(written: string, names: readonly string[]): string | undefined {
  return names
    .map((name) => ({ name, slips: countSlips(foldName(written), foldName(name)) }))
    .filter(({ name, slips }) => slips <= Math.max(1, Math.floor(name.length / 4)))
    .sort((a, b) => a.slips - b.slips)[0]?.name;
}

export function countSlips(written: string, name: string): number {
  const edits = distance(written, name);
  // Two swapped letters are two edits but one slip of the fingers.
  const swapped = edits === 2 && [...written].sort().join('') === [...name].sort().join('');
  return swapped ? 1 : edits;
}
