import { z } from 'zod';
import { isSince } from '../../domain/hearing.ts';
import type { RepositoryName } from '../../domain/work-item.ts';
import { failureOf, ifThere, stopsEverything } from '../errors.ts';
import { type Listing, type News, OVERLAP_MS, type RepositoryPoll, type SeenTicket } from '../tracker.ts';
import { type GiteaApi, PAGE_SIZE, readAnswer } from './api.ts';
import {
  commentSchema,
  issueSchema,
  pathOf,
  repositorySchema,
  timelineEntrySchema,
  toChanges,
  toCode,
  toRemark,
  toSeen,
} from './objects.ts';
import { readReviews } from './reviews.ts';

const bookmarkSchema = z.object({ repoId: z.string(), since: z.number() });

/** Gitea has no ETags. An idle repository costs three requests, and each ticket that changed lately two more. */
export async function pollRepository(
  api: GiteaApi,
  host: string,
  name: Pick<RepositoryName, 'owner' | 'repo'>,
  stored: unknown,
  noteDate: (date: string | null) => Promise<void>,
): Promise<RepositoryPoll> {
  const { headers, bytes } = await api.fetch('GET', pathOf(name));
  await noteDate(headers.get('date'));
  const repository = readAnswer(bytes, repositorySchema);
  const code = toCode(host, repository);
  const path = pathOf(code);
  // By the server's clock, which its listings go by.
  const startedAt = Date.parse(headers.get('date') ?? '') || Date.now();
  const list = async (query: Record<string, string>): Promise<SeenTicket[]> =>
    (await api.all(`${path}/issues`, issueSchema, query)).map((issue) => toSeen(code, issue));

  async function readNews(from = startedAt): Promise<News> {
    const last = bookmarkSchema.optional().parse(stored);
    const floor = last?.repoId === code.repoId ? last.since : Math.min(from, startedAt);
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
    const comments = await read('comments', api.all(`${path}/issues/comments`, commentSchema, { since }));
    const tickets = await read('tickets', list({ state: 'all', since }));
    const changes: News['changes'] = [];
    for (const ticket of tickets) {
      const timeline = await read(
        'changes',
        api.all(`${path}/issues/${ticket.item.number}/timeline`, timelineEntrySchema, { since }),
      );
      changes.push(...timeline.flatMap(toChanges).map((change) => ({ ticket, change })));
    }
    // Only its address says which ticket a comment is on.
    const remarks = comments.map((comment) => ({
      number: Number(/(\d+)#/.exec(comment.html_url)?.[1]),
      remark: toRemark(comment),
    }));
    const reviews: News['remarks'] = [];
    for (const { item } of tickets.filter((ticket) => ticket.item.kind === 'pull')) {
      const found = await read('inline', readReviews(api, item));
      reviews.push(...found.map((remark) => ({ number: item.number, remark })));
    }
    return {
      bookmark: { repoId: code.repoId, since: gaps.length > 0 ? floor : Math.max(floor, startedAt - OVERLAP_MS) },
      tickets,
      openedSince: floor,
      changes,
      // An edit brings an old comment back into the listing.
      remarks: [...remarks, ...reviews].filter(({ remark }) => isSince(remark.createdAt, floor)),
      edits: remarks.filter(({ remark }) => (remark.updatedAt ?? 0) > remark.createdAt),
      pulls: { changed: [], since: floor },
      mayHaveLostTickets: true,
      gaps,
    };
  }

  return {
    code,
    pagesOfOpenTickets: Math.ceil(repository.open_issues_count / PAGE_SIZE),
    readNews,
    // A deleted issue answers 404, as one that we may not read does.
    async readTicket(number) {
      const issue = await ifThere(api.get(`${path}/issues/${number}`, issueSchema));
      return issue ? toSeen(code, issue) : 'unreadable';
    },
    // A comma separates names.
    listOpen: (label) => list({ state: 'open', ...(label && !label.includes(',') && { labels: label }) }),
  };
}
