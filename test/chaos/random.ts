import { createHash } from 'node:crypto';

export type Random = ReturnType<typeof seededRandom>;

/** Each `stream` has its own sequence, so that timing in one cannot change the choices of another. */
export function seededRandom(seed: number, stream: string) {
  let draws = 0;
  const next = () => createHash('sha256').update(`${seed} ${stream} ${draws++}`).digest().readUInt32BE() / 2 ** 32;
  return {
    next,
    pick: <T>(items: readonly T[]): T => items[Math.floor(next() * items.length)],
    shuffle: <T>(items: readonly T[]): T[] =>
      items
        .map((item) => ({ item, rank: next() }))
        .sort((a, b) => a.rank - b.rank)
        .map(({ item }) => item),
  };
}
