import { z } from 'zod';
import { isSince } from '../../domain/hearing.ts';
import type { CommentLink, RepositoryName } from '../../domain/work-item.ts';
import { ifThere, statusOf } from '../errors.ts';
import { readReply } from '../http.ts';
import type { Absence, Listing, News, RepositoryPoll, SeenTicket } from '../tracker.ts';
import { type GitHubClient, PAGE_SIZE } from './client.ts';
import { cursorSchema, feeds, hasChanged, knownIds, readFeed } from './feeds.ts';
import {
  type GitHubRepository,
  homeOf,
  type Issue,
  issueSchema,
  repositorySchema,
  toChanges,
  toCode,
  toRemark,
  toSeen,
} from './objects.ts';
import { github } from './platform.ts';

const bookmarkSchema = z.object({ repository: repositorySchema, cursors: z.record(z.string(), cursorSchema) });
type Bookmark = z.infer<typeof bookmarkSchema>;

/** An idle repository costs six requests, all answered 304. */
export async function pollRepository(
  client: GitHubClient,
  name: Pick<RepositoryName, 'owner' | 'repo'>,
  stored: unknown,
): Promise<RepositoryPoll> {
  const bookmark = bookmarkSchema.optional().parse(stored);
  const { repository, etag } = await readRepository(client, name, bookmark);
  const last = bookmark?.repository.id === repository.id ? bookmark.cursors : undefined;
  const code = toCode(repository);
  const seen = (issue: Issue): SeenTicket => toSeen(toCode(repository, issue), issue);

  async function readNews(from: number | undefined): Promise<News> {
    const events = await readFeed(client, repository, feeds.events, last?.events, from);
    const comments = await readFeed(client, repository, feeds.comments, last?.comments, from);
    const inline = await readFeed(client, repository, feeds.inline, last?.inline, from);
    const issues = await readFeed(client, repository, feeds.issues, last?.issues, from);
    const pulls = await readFeed(client, repository, feeds.pulls, last?.pulls, from);
    const readings = Object.entries({ events, comments, inline, issues, pulls });
    const cursors = Object.fromEntries(readings.map(([feed, { cursor }]) => [feed, cursor]));
    const gaps = Object.entries({ tickets: issues, changes: events, comments, pulls, inline }).flatMap(
      ([listing, { failure, floor, cursor }]) =>
        failure ? { listing: listing as Listing, since: floor, known: knownIds(cursor), failure } : [],
    );
    // A transferred issue's events stay listed here, with its new number. A rename during this poll looks alike.
    const isHere = (issue: Issue, here: GitHubRepository): boolean => isAt(issue, here, issue.number);
    const hasStrays = events.news.some(({ issue }) => issue && !isHere(issue, repository));
    const current = hasStrays ? await client.one(name, '', repositorySchema) : repository;
    const known = new Set([last?.comments, last?.inline].flatMap(knownIds));
    const listed = (
      kind: CommentLink['kind'],
      { news, floor }: typeof comments,
    ): (News['remarks'][number] & { floor: number })[] =>
      news.map((each) => ({ number: each.number, remark: toRemark(kind, each), floor }));
    const remarks = [...listed('issue-comment', comments), ...listed('review-comment', inline)];

    return {
      bookmark: { repository, cursors: { ...cursors, repository: { etag, at: 0, known: [] } } } satisfies Bookmark,
      tickets: [...issues.news, ...pulls.news].map(seen),
      openedSince: issues.floor,
      changes: events.news.flatMap(({ issue, ...event }) =>
        issue && (isHere(issue, repository) || isHere(issue, current))
          ? toChanges(event).map((change) => ({ ticket: seen(issue), change }))
          : [],
      ),
      // An edit brings an old comment back into the listing.
      remarks: remarks.filter(({ remark, floor }) => isSince(remark.createdAt, floor) && !known.has(remark.nodeId)),
      edits: remarks.filter(({ remark }) => (remark.updatedAt ?? 0) > remark.createdAt),
      pulls: { changed: pulls.news.map(seen), since: pulls.floor },
      // A deletion changes the repository's count of open issues.
      mayHaveLostTickets:
        last !== undefined && (etag !== last.repository?.etag || issues.cursor.etag !== last.issues?.etag),
      gaps,
    };
  }

  async function readTicket(number: number): Promise<SeenTicket | Absence> {
    const answer = await ifThere(
      client.one(name, `/issues/${number}`, issueSchema).catch((thrown: unknown) => {
        if (statusOf(thrown) === 410) return 'gone' as const;
        throw thrown;
      }),
    );
    if (!answer) return 'unreadable';
    if (answer !== 'gone' && isAt(answer, repository, number)) return seen(answer);
    // A rename during this poll redirects too, and a repository that has just turned its issues off answers 410.
    const current = await client.one(name, '', repositorySchema);
    if (answer === 'gone') return current.has_issues ? 'deleted' : 'unreadable';
    return isAt(answer, current, number) ? seen(answer) : 'transferred';
  }

  async function listOpen(label?: string): Promise<SeenTicket[]> {
    // GitHub reads a comma as "and".
    const filter = label === undefined || label.includes(',') ? {} : { labels: label };
    return (await client.all(name, '/issues', issueSchema, { state: 'open', ...filter })).map(seen);
  }

  return {
    code,
    pagesOfOpenTickets: Math.ceil((repository.open_issues_count ?? 0) / PAGE_SIZE),
    readNews,
    readTicket,
    listOpen,
  };
}

/** Two requests. A review, and so an inline comment, changes its pull request. */
export async function glance(client: GitHubClient, stored: unknown): Promise<'changed' | 'same' | 'not-free'> {
  const { repository, cursors } = bookmarkSchema.parse(stored);
  // A listing that the repository has turned off has no ETag.
  const tagged = (['comments', 'pulls'] as const).flatMap((name) => {
    const etag = cursors[name]?.etag;
    return etag ? { feed: feeds[name], etag } : [];
  });
  if (tagged.length === 0 || !client.hasCredentials()) return 'not-free';
  for (const { feed, etag } of tagged) if (await hasChanged(client, repository, feed, etag)) return 'changed';
  return 'same';
}

async function readRepository(
  client: GitHubClient,
  name: Pick<RepositoryName, 'owner' | 'repo'>,
  last: Bookmark | undefined,
): Promise<{ repository: GitHubRepository; etag: string | undefined }> {
  const etag = last?.cursors.repository?.etag;
  try {
    const { data, headers } = await client.get(name, '', { headers: etag ? { 'if-none-match': etag } : {} });
    return { repository: readReply(github.title, repositorySchema, data), etag: headers.etag };
  } catch (thrown) {
    if (last && statusOf(thrown) === 304) return { repository: last.repository, etag };
    throw thrown;
  }
}

/** A transferred issue redirects to its new home, where it is another work item. */
function isAt(issue: Issue, { owner, name }: GitHubRepository, number: number): boolean {
  return !homeOf(issue, { owner: owner.login, repo: name, number });
}
