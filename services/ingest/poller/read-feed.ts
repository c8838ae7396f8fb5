import type { z } from 'zod';
import { hasNextPage, PAGE_SIZE, type RepositoryReader, statusOf } from '../read-github.ts';
import type { Cursor } from './poll-state.ts';

/** An entry can show up in a listing a little after the time that it bears. */
export const OVERLAP_MS = 120_000;

/** A repository-wide listing, newest first. */
export interface Feed<Entry> {
  path: string;
  parameters: object;
  schema: z.ZodType<Entry>;
  /** The time that it is sorted by. */
  timeOf(entry: Entry): number;
  keyOf(entry: Entry): string;
}

export interface Reading<Entry> {
  /** What the last reading did not have, oldest first. On first sight, nothing from before `from`. */
  news: Entry[];
  /** Anything from before this was dealt with by an earlier reading. */
  floor: number;
  cursor: Cursor;
}

/**
 * The first page's address never changes, so its ETag holds from one cycle to the next. And since an update
 * moves an entry to the front, a listing that changes while we page repeats entries instead of skipping them.
 */
export async function readFeed<Entry>(
  reader: RepositoryReader,
  { path, parameters, schema, timeOf, keyOf }: Feed<Entry>,
  last: Cursor | undefined,
  from = Number.POSITIVE_INFINITY,
): Promise<Reading<Entry>> {
  const entries = new Map<string, Entry>();
  let etag: string | undefined;
  let at = last?.at ?? 0;
  for (let page = 1; ; page++) {
    const headers = page === 1 && last?.etag ? { 'if-none-match': last.etag } : {};
    const answer = await reader.request(path, { ...parameters, per_page: PAGE_SIZE, page, headers }).catch((thrown) => {
      // The repository itself answers, so a listing that is missing is a feature that it lacks.
      if (page === 1 && [304, 404, 410].includes(statusOf(thrown) ?? 0)) return statusOf(thrown);
      throw thrown;
    });
    if (typeof answer !== 'object') {
      const cursor = last ?? { at: Date.now(), known: [] };
      return { news: [], floor: cursor.at - OVERLAP_MS, cursor };
    }
    if (page === 1) etag = answer.headers.etag;
    const listed = schema.array().parse(answer.data);
    for (const entry of listed) entries.set(keyOf(entry), entry);
    at = Math.max(at, ...listed.map(timeOf));
    const oldest = listed.at(-1);
    const needed = last ? last.at - OVERLAP_MS : Math.min(from, at - OVERLAP_MS);
    if (!oldest || !hasNextPage(answer.headers) || timeOf(oldest) < needed) break;
  }
  const since = (time: number): Entry[] => [...entries.values()].filter((entry) => timeOf(entry) >= time);
  const floor = last ? last.at - OVERLAP_MS : from;
  const known = new Set(last?.known);
  const news = since(floor).filter((entry) => !known.has(keyOf(entry)));
  return { news: news.reverse(), floor, cursor: { etag, at, known: since(at - OVERLAP_MS).map(keyOf) } };
}
