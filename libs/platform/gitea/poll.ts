import { z } from 'zod';
import { isSince } from '../../domain/hearing.ts';
import type { RepositoryName } from '../../domain/work-item.ts';
import { failureOf, ifAllowed, ifThere, stopsEverything } from '../errors.ts';
import { type Listing, type News, OVERLAP_MS, type RepositoryPoll, type SeenTicket } from '../tracker.ts';
import { type GiteaApi, PAGE_SIZE, readAnswer } from './api.ts';
import {
  commentSchema,
  issueSchema,
  pathOf,
  readTimeline,
  repositorySchema,
  toChanges,
  toCode,
  toRemark,
  toSeen,
} from './objects.ts';

/** Times are whole seconds, and a change shows a moment after its time. Until then, one that looks the same may not be. */
const SETTLED_MS = 10_000;

const bookmarkSchema = z.object({
  repoId: z.string(),
  since: z.number(),
  /** The states of tickets and comments since then that have been dealt with. */
  known: z.array(z.string()).default([]),
  openTickets: z.number().optional(),
});

/** Gitea has no ETags. An idle repository costs three requests, and each ticket that changed one more. */
export async function pollRepository(
  api: GiteaApi,
  name: Pick<RepositoryName, 'owner' | 'repo'>,
  stored: unknown,
  noteDate: (date: string | null) => Promise<void>,
): Promise<RepositoryPoll> {
  const { headers, bytes } = await api.fetch('GET', pathOf(name));
  await noteDate(headers.get('date'));
  const repository = readAnswer(bytes, repositorySchema);
  const code = toCode(api.site, repository);
  const path = pathOf(code);
  const openTickets = repository.open_issues_count + repository.open_pr_counter;
  // By the server's clock, which its listings go by.
  const startedAt = Date.parse(headers.get('date') ?? '') || Date.now();
  const list = async (query: Record<string, string>): Promise<SeenTicket[]> =>
    (await api.all(`${path}/issues`, issueSchema, query)).map((issue) => toSeen(code, issue));

  async function readNews(from = startedAt): Promise<News> {
    const bookmark = bookmarkSchema.optional().parse(stored);
    const last = bookmark?.repoId === code.repoId ? bookmark : undefined;
    const floor = last?.since ?? Math.min(from, startedAt);
    const since = new Date(floor).toISOString();
    const gaps: News['gaps'] = [];
    async function read<Entry>(listing: Listing, reading: Promise<Entry[]>): Promise<Entry[]> {
      try {
        // The repository itself answers, so a listing that is missing is a feature that it has turned off.
        return (await ifThere(reading)) ?? [];
      } catch (thrown) {
        const failure = failureOf(thrown);
        if (stopsEverything(failure)) throw thrown;
        gaps.push({ listing, since: floor, failure });
        return [];
      }
    }
    const [known, settled] = [new Set(last?.known), [] as string[]];
    function isNews(state: string, at: number): boolean {
      if (startedAt - at >= SETTLED_MS) settled.push(`${state}@${at}`);
      return !known.has(`${state}@${at}`);
    }
    const comments = (await read('comments', api.all(`${path}/issues/comments`, commentSchema, { since }))).filter(
      ({ id, updated_at }) => isNews(id, updated_at),
    );
    const tickets = (await read('tickets', list({ state: 'all', since }))).filter(({ item, commentCount, updatedAt }) =>
      isNews(`#${item.number}/${commentCount}`, updatedAt),
    );
    const changes: News['changes'] = [];
    for (const ticket of tickets) {
      const timeline = await read('changes', readTimeline(api, ticket.item, since));
      changes.push(...timeline.flatMap(toChanges).map((change) => ({ ticket, change })));
    }
    // Only its address says which ticket a comment is on.
    const remarks = comments.map((comment) => ({
      number: Number(/(\d+)#/.exec(comment.html_url)?.[1]),
      remark: toRemark(comment),
    }));
    const next = { repoId: code.repoId, since: Math.max(floor, startedAt - OVERLAP_MS), known: settled, openTickets };
    return {
      bookmark: gaps.length > 0 ? { ...next, since: floor, known: last?.known } : next,
      tickets,
      openedSince: floor,
      changes,
      // An edit brings an old comment back into the listing.
      remarks: remarks.filter(({ remark }) => isSince(remark.createdAt, floor)),
      edits: remarks.filter(({ remark }) => (remark.updatedAt ?? 0) > remark.createdAt),
      pulls: { changed: tickets.filter(({ item }) => item.kind === 'pull'), since: floor },
      // A ticket that was opened meanwhile hides a deletion from the count.
      mayHaveLostTickets: openTickets !== last?.openTickets || tickets.length > 0,
      gaps,
    };
  }

  return {
    code,
    pagesOfOpenTickets: Math.ceil(openTickets / PAGE_SIZE),
    readNews,
    async readTicket(number) {
      const issue = await ifThere(api.get(`${path}/issues/${number}`, issueSchema));
      if (issue) return toSeen(code, issue);
      // Gitea grants all issues or none, and so with pull requests. A 404 is a deletion if both can be listed.
      for (const type of ['issues', 'pulls'])
        if (!(await ifAllowed(api.fetch('GET', `${path}/issues?type=${type}&limit=1`)))) return 'unreadable';
      return 'deleted';
    },
    // A comma separates names.
    listOpen: (label) => list({ state: 'open', ...(label && !label.includes(',') && { labels: label }) }),
  };
}
