import { type Issue, issueSchema, toWorkItem } from '../payloads/objects.ts';
import { findSession } from '../pulls/find-session.ts';
import { issueHints } from '../pulls/issue-hints.ts';
import { ifThere, type RepositoryReader } from '../read-github.ts';
import { feeds } from './feeds.ts';
import type { PollState } from './poll-state.ts';
import { type Feed, OVERLAP_MS, type Reading, readFeed } from './read-feed.ts';
import { findReviews, isSince, type Survey, ticketOf } from './survey.ts';

export type Readings = {
  [Name in keyof typeof feeds]: (typeof feeds)[Name] extends Feed<infer Entry> ? Reading<Entry> : never;
};

/** Tickets come last, so that each is at least as new as the comments on it. */
export async function readFeeds(
  reader: RepositoryReader,
  cursors: PollState['cursors'],
  from?: number,
): Promise<Readings> {
  return {
    events: await readFeed(reader, feeds.events, cursors.events, from),
    comments: await readFeed(reader, feeds.comments, cursors.comments, from),
    inline: await readFeed(reader, feeds.inline, cursors.inline, from),
    issues: await readFeed(reader, feeds.issues, cursors.issues, from),
    pulls: await readFeed(reader, feeds.pulls, cursors.pulls, from),
  };
}

export async function findNews(survey: Survey, readings: Readings, { firstSeenAt }: PollState): Promise<void> {
  const { findings, tickets } = survey;
  const { events, comments, inline, issues, pulls } = readings;
  for (const issue of [...issues.news, ...pulls.news]) tickets.set(issue.number, issue);

  for (const issue of issues.news) {
    const openedAt = issue.created_at ?? 0;
    if (isSince(openedAt, Math.max(issues.floor, firstSeenAt))) findings.state(issue, 'opened', openedAt, issue.user);
  }
  for (const event of events.news)
    if (event.issue) findings.change(tickets.get(event.issue.number) ?? event.issue, event);
  for (const [kind, { news, floor }] of [
    ['issue-comment', comments],
    ['review-comment', inline],
  ] as const) {
    // An edit brings an old comment back into the listing, and must not run its command again.
    for (const comment of news.filter(({ created_at }) => isSince(created_at, floor))) {
      const issue = await ticketOf(survey, comment.number);
      if (issue) findings.comment(issue, kind, comment);
    }
  }
  for (const pull of pulls.news) {
    await findReviews(survey, pull, Math.max(pulls.floor, firstSeenAt));
    if (pull.state !== 'closed') findings.pullsToCheck.add(pull.number);
  }
}

/** A re-run check, a conflict with a moved base, and perhaps a bare approval change nothing that the feeds list. */
export async function sweepPulls(survey: Survey, { firstSeenAt, sweptAt }: PollState): Promise<void> {
  const { context, reader, findings } = survey;
  const open: Issue[] = (await ifThere(reader.all('/pulls', issueSchema, { state: 'open' }))) ?? [];
  for (const pull of open) {
    const item = toWorkItem(findings.repository, pull);
    if (!(await findSession(context.store, item, issueHints(item, pull.head?.ref, pull.body)))) continue;
    findings.pullsToCheck.add(pull.number);
    await findReviews(survey, pull, Math.max(sweptAt - OVERLAP_MS, firstSeenAt));
  }
}
