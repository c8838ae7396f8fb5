import { settingsFor } from '../../../libs/config/settings.ts';
import { isHeard, isSameLabel, isSince, mayAskForStart, needsStartCommand } from '../../../libs/domain/hearing.ts';
import { hasOpenSession, type WorkItemRecord } from '../../../libs/domain/record.ts';
import { workItemId } from '../../../libs/domain/work-item.ts';
import { ifThere } from '../../../libs/platform/errors.ts';
import type { SeenTicket } from '../../../libs/platform/tracker.ts';
import { findSession, readableRecord } from '../../../libs/store/links.ts';
import { isMarked } from '../../../libs/text/marker.ts';
import { issueHints } from '../pulls/issue-hints.ts';
import { changeFound, happening, inOrder, remarkFound, type Survey, stateFound } from './survey.ts';

/** Finds what was written for a session before we watched its repository. What it has had is known as seen. */
export async function catchUp(survey: Survey, number: number, record: WorkItemRecord): Promise<void> {
  await survey.attempt(() => readMissed(survey, number, record), number, 'everything');
}

async function readMissed(survey: Survey, number: number, { session, control }: WorkItemRecord): Promise<void> {
  const ticket = await survey.ticket(number);
  if (!ticket || !session) return;
  const since = session.requestedAt;
  const thread = await survey.readComments(ticket);
  const start = thread.findIndex(({ id }) => control?.command === 'start' && id === control.commentId);
  // What shares its second with the start but came before it is in the briefing.
  const later = thread.filter(({ createdAt }, index) => isSince(createdAt, index < start ? since + 1000 : since));
  survey.events.push(
    ...later.map((remark) => remarkFound(ticket, remark)),
    ...(await survey.readReviews(ticket, since)),
  );
  if (!ticket.ticket.open) survey.events.push(stateFound(ticket, 'closed', ticket.closedAt ?? Date.now()));
}

/** The same for pull requests that deliver a watched issue but have no stored link, as their webhooks were lost. */
export async function catchUpPulls(survey: Survey): Promise<void> {
  const {
    context: { store },
    target: { watched },
    tickets,
  } = survey;
  if (watched.length === 0) return;
  const earliest = Math.min(...watched.map(({ record }) => record.session?.requestedAt ?? 0));
  for (const pull of await survey.listOpenPulls()) {
    const { item } = pull;
    if (watched.some(({ number }) => number === item.number) || !isSince(pull.updatedAt, earliest)) continue;
    const record =
      (await findSession(store, item, await issueHints(store, pull))) ??
      (await findSession(store, item, await survey.pulls?.readClosingIssues?.(item)));
    if (!record) continue;
    if (!tickets.has(item.number)) tickets.set(item.number, pull);
    await catchUp(survey, item.number, record);
  }
}

/** Reads the labelled tickets that have no session, for the dispatcher to look for a start that nobody has acted on. */
export async function findHistories(survey: Survey, from: number, isReplay = false): Promise<void> {
  const { context, target, tickets } = survey;
  const settings = settingsFor(context.config(), target);
  const isSource = target.sources.length > 0;
  for (const ticket of (await ifThere(survey.poll.listOpen(settings.autoExecuteLabel))) ?? []) {
    const { item } = ticket;
    if (!ticket.ticket.labels.some((name) => isSameLabel(name, settings.autoExecuteLabel))) continue;
    if (hasOpenSession(await readableRecord(context.store, workItemId(item)))) continue;
    if (!tickets.has(item.number)) tickets.set(item.number, ticket);
    if (isSource || isSince(ticket.updatedAt, from))
      await survey.attempt(() => readHistory(survey, ticket, from, isReplay), item.number, 'everything');
  }
}

async function readHistory(survey: Survey, ticket: SeenTicket, from: number, isReplay: boolean): Promise<void> {
  const { item } = ticket;
  const settings = settingsFor(survey.context.config(), survey.target);
  const changes = needsStartCommand(settings) ? [] : ((await ifThere(survey.tracker.readChanges(item))) ?? []);
  const thread = await survey.readComments(ticket);
  const events = inOrder([
    ...changes.flatMap((change) => (change.type === 'label' && change.present ? changeFound(ticket, change) : [])),
    ...thread.map((remark) => remarkFound(ticket, remark)),
    ...(await survey.readReviews(ticket, 0)),
  ]).filter((event) => isHeard(event, settings));
  if (!events.some((event) => mayAskForStart(event, settings))) return;
  const isSource = survey.target.sources.length > 0;
  const answer = isReplay ? undefined : thread.findLast(({ body }) => isMarked(body));
  const answered = answer && { at: answer.createdAt, commentId: answer.id };
  survey.histories.push({
    ...happening(ticket, `history-${item.number}`),
    type: 'history',
    events,
    from,
    isSource,
    answered,
  });
}
