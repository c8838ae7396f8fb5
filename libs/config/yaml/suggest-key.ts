import { distance } from 'fastest-levenshtein';
import { foldName, nearMiss } from '../near-miss.ts';
import { formatPath, type KeyPath } from './shape.ts';

interface UnknownKey {
  section: KeyPath;
  name: string;
  /** The names that this section takes. */
  siblings: readonly string[];
  /** Every full key of the file's schema. */
  allKeys: readonly string[];
}

/** One sentence of advice, from the likeliest mistake to the least likely. */
export function suggestKey({ section, name, siblings, allKeys }: UnknownKey): string {
  const inSection = (sibling: string | undefined): string | undefined => sibling && formatPath([...section, sibling]);
  const written = formatPath([...section, name]);
  if (/[^\S ]|\p{Cf}/u.test(name))
    return 'It holds an invisible character, such as a no-break space; use plain spaces.';
  if (allKeys.includes(written)) return 'Write each part of a dotted name as its own indented key.';

  const folded = foldName(name);
  const anywhere = (leaf: string | undefined): string | undefined =>
    allKeys
      .filter((key) => leaf !== undefined && foldName(leafOf(key)) === foldName(leaf))
      .sort((a, b) => distance(written, a) - distance(written, b))[0];
  const overlaps = (sibling: string): boolean =>
    folded.length > 2 && (foldName(sibling).includes(folded) || folded.includes(foldName(sibling)));
  const suggestion =
    inSection(nearMiss(name, siblings)) ??
    anywhere(name) ??
    inSection(siblings.find(overlaps)) ??
    anywhere(nearMiss(name, allKeys.map(leafOf)));
  if (suggestion) return `Did you mean ${suggestion}?`;

  const nearestFirst = siblings.toSorted((a, b) => distance(folded, foldName(a)) - distance(folded, foldName(b)));
  return `The keys here, nearest first: ${nearestFirst.join(', ')}.`;
}

function leafOf(key: string): string {
  return key.slice(key.lastIndexOf('.') + 1);
}
