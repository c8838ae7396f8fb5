import type { Octokit } from '@octokit/rest';
import { isAuthorized } from '../../../libs/domain/authorization.ts';
import type { ControlCommand, WorkItemRecord } from '../../../libs/domain/record.ts';
import { workItemId } from '../../../libs/domain/work-item.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { isSelfAuthored } from '../../../libs/text/marker.ts';
import { readComment } from '../../../libs/text/read-comment.ts';
import { type Comment, commentSchema, type Issue, issueSchema, toWorkItem } from '../payloads/objects.ts';
import { closingReferences } from '../pulls/closing-references.ts';
import { findSession, hasOpenSession } from '../pulls/find-session.ts';
import { issueHints } from '../pulls/issue-hints.ts';
import { ifThere } from '../read-github.ts';
import { issueEventSchema } from './feeds.ts';
import { findReviews, isSince, type Survey, ticketOf } from './survey.ts';

/** Finds what was written for a session before we watched its repository. What it has had is known as seen. */
export async function catchUp(survey: Survey, number: number, { session, control }: WorkItemRecord): Promise<void> {
  const issue = await ticketOf(survey, number);
  if (!issue || !session) return;
  const since = session.requestedAt;
  const thread = await readThread(survey, issue);
  const start = thread.findIndex(({ id }) => control?.command === 'start' && id === control.commentId);
  // What shares its second with the start but came before it is in the briefing.
  const isBriefed = (comment: Comment, index: number): boolean =>
    index < start && !isSince(comment.created_at, since + 1000);
  for (const [index, comment] of thread.entries())
    if (isSince(comment.created_at, since) && !isBriefed(comment, index))
      survey.findings.comment(issue, 'issue-comment', comment);
  if (issue.pull_request || issue.head) await findReviews(survey, issue, since);
  if (issue.state === 'closed') survey.findings.state(issue, 'closed', issue.closed_at ?? Date.now());
}

/** The same for pull requests that deliver a watched issue but have no stored link, as their webhooks were lost. */
export async function catchUpPulls(survey: Survey, github: Octokit): Promise<void> {
  const { context, reader, findings, target, tickets } = survey;
  if (target.watched.length === 0) return;
  const earliest = Math.min(...target.watched.map(({ record }) => record.session?.requestedAt ?? 0));
  const watched = new Set(target.watched.map(({ number }) => number));
  for (const pull of (await ifThere(reader.all('/pulls', issueSchema, { state: 'open' }))) ?? []) {
    if (watched.has(pull.number) || !isSince(pull.updated_at, earliest)) continue;
    const item = toWorkItem(findings.repository, pull);
    const record =
      (await findSession(context.store, item, issueHints(item, pull.head?.ref, pull.body))) ??
      (await findSession(context.store, item, await closingReferences(github, item)));
    if (!record) continue;
    if (!tickets.has(pull.number)) tickets.set(pull.number, pull);
    await catchUp(survey, pull.number, record);
  }
}

/** Finds the starts that nobody has acted on, with all that was written after them. */
export async function findOldStarts(survey: Survey, from: number): Promise<void> {
  const { context, reader, findings, target } = survey;
  const { autoExecuteLabel, control } = context.config().routing;
  // GitHub reads a comma as "and", so such a label is matched here instead.
  const filter = autoExecuteLabel.includes(',') ? {} : { labels: autoExecuteLabel };
  const isOptIn = (label: { name: string } | null | undefined): boolean =>
    label?.name.toLowerCase() === autoExecuteLabel.toLowerCase();
  for (const issue of (await ifThere(reader.all('/issues', issueSchema, { state: 'open', ...filter }))) ?? []) {
    const item = toWorkItem(findings.repository, issue);
    const record = await context.store.records.get(workItemId(item));
    if (!issue.labels.some(isOptIn) || hasOpenSession(record)) continue;
    if (!survey.tickets.has(issue.number)) survey.tickets.set(issue.number, issue);
    if (target.sources.length === 0 && !isSince(issue.updated_at, from)) continue;
    const isDue = async (at: number): Promise<boolean> => {
      if (record?.control && at <= record.control.at) return false;
      if (isSince(at, from)) return true;
      const fields = { source: 'poll', work_item: formatRef(item), reason: 'redis-data-lost' };
      if (target.sources.length > 0) await context.audit.alone(auditEvent('poll.start_skipped', fields));
      return false;
    };

    const thread = await readThread(survey, issue);
    const commands = thread.map((comment) => commandIn(survey, comment));
    const lastEnd = commands.findLastIndex((command) => command === 'stop' || command === 'cleanup');
    let begin = -1;
    for (const [index, { created_at }] of thread.entries())
      if (begin < 0 && index > lastEnd && commands[index] === 'start' && (await isDue(created_at ?? 0))) begin = index;
    if (begin >= 0) {
      for (const comment of thread.slice(begin)) findings.comment(issue, 'issue-comment', comment);
      if (item.kind === 'pull') await findReviews(survey, issue, thread[begin]?.created_at ?? 0);
    } else if (lastEnd < 0 && !(control.enabled && control.requireStartCommand)) {
      const events = await ifThere(reader.all(`/issues/${issue.number}/events`, issueEventSchema));
      const labelling = events?.findLast(({ event, label }) => event === 'labeled' && isOptIn(label));
      if (!labelling || !(await isDue(labelling.created_at))) continue;
      findings.change(issue, labelling);
      for (const comment of thread)
        if (isSince(comment.created_at, labelling.created_at)) findings.comment(issue, 'issue-comment', comment);
    }
  }
}

async function readThread({ reader }: Survey, { number, comments }: Issue): Promise<Comment[]> {
  return comments === 0 ? [] : ((await ifThere(reader.all(`/issues/${number}/comments`, commentSchema))) ?? []);
}

function commandIn({ context }: Survey, { user, body }: Comment): ControlCommand | undefined {
  const { authorizedUsers, control } = context.config().routing;
  if (!control.enabled || !isAuthorized(user, authorizedUsers) || user.isBot || isSelfAuthored(body)) return undefined;
  const { start, stop, pause, resume, cleanup, do: once } = control.keywords;
  const [command, another] = readComment(body, { start, stop, pause, resume, cleanup, do: once }).commands;
  if (another) return undefined;
  return command === 'do' ? 'start' : command;
}
