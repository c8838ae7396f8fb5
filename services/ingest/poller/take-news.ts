import { isSince } from '../../../libs/domain/hearing.ts';
import { ifThere } from '../../../libs/platform/errors.ts';
import type { Gap, Listing, News, SeenTicket } from '../../../libs/platform/tracker.ts';
import { changeFound, remarkFound, type Survey, stateFound } from './survey.ts';

const LISTINGS: Record<Listing, string> = {
  tickets: 'issues',
  changes: 'labels and closes',
  comments: 'comments',
  pulls: 'pull requests',
  inline: 'inline comments',
};

/** Turns a repository's listings into events. */
export async function takeNews(survey: Survey, news: News, firstSeenAt: number): Promise<void> {
  const { tickets, events } = survey;
  for (const ticket of news.tickets) tickets.set(ticket.item.number, ticket);
  const changed = [...tickets.values()].flatMap((ticket) => ticket ?? []);
  for (const ticket of changed) {
    if (isSince(ticket.createdAt, Math.max(news.openedSince, firstSeenAt)))
      events.push(stateFound(ticket, 'opened', ticket.createdAt, ticket.author));
  }
  for (const { ticket, change } of news.changes)
    events.push(...changeFound(tickets.get(ticket.item.number) ?? ticket, change));
  for (const { number, remark } of news.remarks) {
    if (survey.holds(number) === 'everything') continue;
    await survey.attempt(() => survey.ticket(number), number, 'everything');
    const ticket = tickets.get(number);
    if (ticket) events.push(remarkFound(ticket, remark));
  }
  for (const pull of news.pulls.changed)
    await survey.attempt(() => takePull(survey, pull, Math.max(news.pulls.since, firstSeenAt)), pull.item.number);

  for (const { listing, failure } of news.gaps)
    survey.failures.push({ ...failure, error: `its listing of ${LISTINGS[listing]} fails: ${failure.error}` });
  for (const gap of new Map(news.gaps.map((each) => [each.listing, each])).values()) {
    for (const ticket of changed)
      await survey.attempt(() => fillGap(survey, gap, ticket, firstSeenAt), ticket.item.number);
  }
}

async function takePull(survey: Survey, pull: SeenTicket, since: number): Promise<void> {
  if (pull.ticket.open) survey.pullsToCheck.add(pull.item.number);
  survey.events.push(...(await survey.readReviews(pull, since)));
}

/**
 * A repository's listing can fail for good, as when it is too big to be made in time. Each ticket that changed has one
 * of its own. Inline comments need none, since they come with their review.
 */
async function fillGap(
  survey: Survey,
  { listing, since, known }: Gap,
  ticket: SeenTicket,
  firstSeenAt: number,
): Promise<void> {
  // What is newer than the ticket as we have it comes with its next change.
  const isNews = (id: string, at: number): boolean =>
    !known?.includes(id) && isSince(at, since) && isSince(ticket.updatedAt, at);
  if (listing === 'comments') {
    const remarks = (await survey.readComments(ticket, since)).filter(({ nodeId, createdAt }) =>
      isNews(nodeId, createdAt),
    );
    survey.events.push(...remarks.map((remark) => remarkFound(ticket, remark)));
  } else if (listing === 'changes') {
    const changes = (await ifThere(survey.tracker.readChanges(ticket.item))) ?? [];
    survey.events.push(
      ...changes.flatMap((change) => (isNews(change.id, change.at) ? changeFound(ticket, change) : [])),
    );
  } else if (listing === 'pulls' && ticket.item.kind === 'pull') {
    await takePull(survey, ticket, Math.max(since, firstSeenAt));
  }
}
