import { z } from 'zod';
import type { RepositoryName } from '../../domain/work-item.ts';
import { statusOf } from '../errors.ts';
import { OVERLAP_MS } from '../tracker.ts';
import { type GitHubClient, hasNextPage, PAGE_SIZE } from './client.ts';
import { commentSchema, type Issue, issueEventSchema, issueSchema } from './objects.ts';

export const cursorSchema = z.object({
  etag: z.string().optional(),
  /** The newest time in the listing, by GitHub's clock. */
  at: z.number(),
  /** The entries in the overlap before `at` that have been dealt with. */
  known: z.array(z.string()),
});
type Cursor = z.infer<typeof cursorSchema>;

/** A repository-wide listing, newest first. */
interface Feed<Entry> {
  path: string;
  parameters: object;
  schema: z.ZodType<Entry>;
  /** The time that it is sorted by. */
  timeOf(entry: Entry): number;
  keyOf(entry: Entry): string;
}

interface Reading<Entry> {
  /** What the last reading did not have, oldest first. On first sight, nothing from before `from`. */
  news: Entry[];
  /** Anything from before this was dealt with by an earlier reading. */
  floor: number;
  cursor: Cursor;
}

const LATEST_FIRST = { sort: 'updated', direction: 'desc' };

const listedCommentSchema = commentSchema
  .extend({ issue_url: z.string().optional(), pull_request_url: z.string().optional() })
  .transform((comment) => ({
    ...comment,
    number: Number((comment.issue_url ?? comment.pull_request_url)?.split('/').at(-1)),
  }));

function commentFeed(path: string): Feed<z.infer<typeof listedCommentSchema>> {
  return {
    path,
    parameters: LATEST_FIRST,
    schema: listedCommentSchema,
    timeOf: (comment) => comment.updated_at ?? comment.created_at ?? 0,
    keyOf: (comment) => comment.node_id,
  };
}

function ticketFeed(path: string): Feed<Issue> {
  return {
    path,
    parameters: { ...LATEST_FIRST, state: 'all' },
    schema: issueSchema,
    timeOf: (issue) => issue.updated_at ?? 0,
    keyOf: (issue) => `${issue.number}@${issue.updated_at}@${issue.head?.sha ?? ''}`,
  };
}

const events: Feed<z.infer<typeof issueEventSchema>> = {
  path: '/issues/events',
  parameters: {},
  schema: issueEventSchema,
  timeOf: (event) => event.created_at,
  keyOf: (event) => event.id,
};

export const feeds = {
  events,
  comments: commentFeed('/issues/comments'),
  inline: commentFeed('/pulls/comments'),
  issues: ticketFeed('/issues'),
  pulls: ticketFeed('/pulls'),
};

/**
 * The first page's address never changes, so its ETag holds from one cycle to the next. And since an update
 * moves an entry to the front, a listing that changes while we page repeats entries instead of skipping them.
 */
export async function readFeed<Entry>(
  client: GitHubClient,
  name: Pick<RepositoryName, 'owner' | 'repo'>,
  { path, parameters, schema, timeOf, keyOf }: Feed<Entry>,
  last: Cursor | undefined,
  from = Number.POSITIVE_INFINITY,
): Promise<Reading<Entry>> {
  const entries = new Map<string, Entry>();
  let etag: string | undefined;
  let at = last?.at ?? 0;
  for (let page = 1; ; page++) {
    const headers = page === 1 && last?.etag ? { 'if-none-match': last.etag } : {};
    const answer = await client
      .get(name, path, { ...parameters, per_page: PAGE_SIZE, page, headers })
      .catch((thrown) => {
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
    if (!oldest || !hasNextPage(answer) || timeOf(oldest) < needed) break;
  }
  const since = (time: number): Entry[] => [...entries.values()].filter((entry) => timeOf(entry) >= time);
  const floor = last ? last.at - OVERLAP_MS : from;
  const known = new Set(last?.known);
  const news = since(floor).filter((entry) => !known.has(keyOf(entry)));
  return { news: news.reverse(), floor, cursor: { etag, at, known: since(at - OVERLAP_MS).map(keyOf) } };
}
