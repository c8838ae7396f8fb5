import { z } from 'zod';
import type { RepositoryName } from '../../domain/work-item.ts';
import { type Failure, failureOf, statusOf, stopsEverything } from '../errors.ts';
import { OVERLAP_MS } from '../tracker.ts';
import { type GitHubClient, nextPage, PAGE_SIZE } from './client.ts';
import { commentSchema, type GitHubRepository, type Issue, issueEventSchema, issueSchema } from './objects.ts';

export const cursorSchema = z.object({
  etag: z.string().optional(),
  /** The newest time in the listing, by GitHub's clock. */
  at: z.number(),
  /** The entries in the overlap before `at` that have been dealt with. */
  known: z.array(z.string()),
  /** Set until the listing has been read once: where its news begin. */
  from: z.number().optional(),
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
  /** The listing could not be read, and the cursor is where it was. */
  failure?: Failure;
}

const LATEST_FIRST = { sort: 'updated', direction: 'desc' };

const listedCommentSchema = commentSchema
  .extend({ issue_url: z.string().optional(), pull_request_url: z.string().optional() })
  .transform((comment) => ({
    ...comment,
    number: Number((comment.issue_url ?? comment.pull_request_url)?.split('/').at(-1)),
  }))
  .refine(({ number }) => number > 0, { path: ['issue_url'] });

function commentFeed(path: string): Feed<z.infer<typeof listedCommentSchema>> {
  return {
    path,
    parameters: LATEST_FIRST,
    schema: listedCommentSchema,
    timeOf: (comment) => comment.updated_at ?? comment.created_at ?? 0,
    keyOf: ({ node_id, created_at, updated_at }) => (updated_at === created_at ? node_id : `${node_id}@${updated_at}`),
  };
}

function ticketFeed(path: string): Feed<Issue> {
  return {
    path,
    parameters: { ...LATEST_FIRST, state: 'all' },
    schema: issueSchema,
    timeOf: (issue) => issue.updated_at ?? 0,
    keyOf: (issue) => `${issue.number}@${issue.updated_at}@${issue.head?.sha ?? issue.comments}`,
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

/** A listing that fails costs the others nothing. */
export async function readFeed<Entry>(
  client: GitHubClient,
  repository: GitHubRepository,
  feed: Feed<Entry>,
  stored: Cursor | undefined,
  newsFrom: number | undefined,
): Promise<Reading<Entry>> {
  const last = stored?.from === undefined ? stored : undefined;
  const from = stored?.from ?? newsFrom;
  try {
    return await readPages(client, { owner: repository.owner.login, repo: repository.name }, feed, last, from);
  } catch (thrown) {
    const failure = failureOf(thrown);
    if (stopsEverything(failure)) throw thrown;
    const cursor = stored ?? { at: 0, known: [], from: from ?? Date.now() };
    const reading = { news: [], floor: cursor.from ?? cursor.at - OVERLAP_MS, cursor };
    const isTurnedOff = feed.path.startsWith('/issues')
      ? repository.has_issues === false
      : !repository.has_pull_requests;
    const isNoNews = failure.status === 304 || (isTurnedOff && (failure.status === 404 || failure.status === 410));
    return isNoNews ? reading : { ...reading, failure };
  }
}

export async function hasChanged(
  client: GitHubClient,
  { owner, name }: GitHubRepository,
  { path, parameters }: Pick<Feed<unknown>, 'path' | 'parameters'>,
  etag: string,
): Promise<boolean> {
  const firstPage = { ...parameters, per_page: PAGE_SIZE, page: 1, headers: { 'if-none-match': etag } };
  try {
    await client.get({ owner: owner.login, repo: name }, path, firstPage);
    return true;
  } catch (thrown) {
    // One that has been turned off since keeps its last ETag.
    if ([304, 404, 410].includes(statusOf(thrown) ?? 0)) return false;
    throw thrown;
  }
}

/**
 * The first page's address never changes, so its ETag holds from one cycle to the next. And since an update
 * moves an entry to the front, a listing that changes while we page repeats entries instead of skipping them.
 */
async function readPages<Entry>(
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
    const answer = await client.get(name, path, { ...parameters, per_page: PAGE_SIZE, page, headers });
    if (page === 1) etag = answer.headers.etag;
    const listed = client.entriesOf(answer, schema);
    for (const entry of listed) entries.set(keyOf(entry), entry);
    at = Math.max(at, ...listed.map(timeOf));
    const oldest = listed.at(-1);
    const needed = last ? last.at - OVERLAP_MS : Math.min(from, at - OVERLAP_MS);
    if (!nextPage(answer) || (oldest && timeOf(oldest) < needed)) break;
  }
  const since = (time: number): Entry[] => [...entries.values()].filter((entry) => timeOf(entry) >= time);
  const floor = last ? last.at - OVERLAP_MS : from;
  const known = new Set(last?.known);
  const news = since(floor).filter((entry) => !known.has(keyOf(entry)));
  return { news: news.reverse(), floor, cursor: { etag, at, known: since(at - OVERLAP_MS).map(keyOf) } };
}

/** The ids in a cursor's keys, each of which is one state of an entry. */
export function knownIds(cursor: Cursor | undefined): string[] {
  return (cursor?.known ?? []).map((key) => key.replace(/@.*/, ''));
}
