import { isEarlier } from '../../../libs/domain/hearing.ts';
import type { ChecksEvent, FailedCheck } from '../../../libs/domain/inbox/ticket-events.ts';
import type { CiFeedback, WantedSession } from '../../../libs/domain/record.ts';
import { placeOf, workItemId } from '../../../libs/domain/work-item.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { cleanText } from '../../../libs/text/clean-text.ts';
import type { Decision } from './decision.ts';
import { notePull } from './progress/follow.ts';
import { send } from './send.ts';

const REMEMBERED_RUNS = 500;
const REMEMBERED_MESSAGES = 50;
const CONFLICT = 'conflict';

/** Each failed run and each new conflict is worth one turn. Anything else wakes nobody. */
export function onChecks(decision: Decision, event: ChecksEvent): void {
  const session = decision.openSession;
  if (!session || !decision.settings.ci.enabled) return;
  const pullId = workItemId(event.item);
  const pull_request = formatRef(event.item);
  const feedback = session.ci?.[pullId] ?? { reported: [], rounds: 0 };
  session.ci = { ...session.ci, [pullId]: feedback };
  withdrawOutdated(decision, session, feedback, event);
  if (event.tally) notePull(decision, event.item, { tally: event.tally });
  const tell = (heading: string, raw: string, about: string[]): void => {
    const { text, removed } = cleanText(raw);
    if (removed.length > 0) decision.log('routing.text_removed', { removed });
    const { origin, at: writtenAt } = event;
    const { id } = send(decision, session, {
      kind: 'ci',
      heading,
      text,
      place: placeOf(event.item),
      origin,
      writtenAt,
    });
    if (about.length > 0)
      feedback.standing = [...(feedback.standing ?? []), { messageId: id, about }].slice(-REMEMBERED_MESSAGES);
  };

  if (event.merge === 'conflict' && !feedback.conflict) {
    decision.log('ci.conflict', { pull_request });
    const text = `${event.item.url} conflicts with its base branch and cannot be merged.`;
    tell(`Merge conflict in ${pull_request}`, text, [CONFLICT]);
  }
  if (event.merge !== 'unknown') feedback.conflict = event.merge === 'conflict';

  const failures = event.failures.filter(({ id }) => !feedback.reported.includes(id));
  if (failures.length === 0) return;
  const ids = failures.map(({ id }) => id);
  feedback.reported = [...feedback.reported, ...ids].slice(-REMEMBERED_RUNS);
  const isRound = failures.some(({ isObstacle }) => !isObstacle);
  if (isRound && feedback.rounds >= decision.settings.ci.maxRounds) {
    askPerson(decision, event, feedback);
    return;
  }
  if (isRound) feedback.rounds += 1;
  const checks = failures.map(({ name }) => cleanText(name).text);
  decision.log('ci.failed', { pull_request, checks, round: feedback.rounds });
  const heading = `${isRound ? 'Failed checks on' : 'Checks hold up'} ${pull_request} at ${event.sha.slice(0, 7)}`;
  // An obstacle is told only once, so a message with one is never withdrawn.
  tell(heading, failures.map(describe).join('\n\n'), failures.some(({ isObstacle }) => isObstacle) ? [] : ids);
}

/** A message may wait for hours behind a pause or a long turn, while a push or a re-run mends what it reports. */
function withdrawOutdated(
  decision: Decision,
  session: WantedSession,
  feedback: CiFeedback,
  { failing, merge }: ChecksEvent,
): void {
  const isTrue = (id: string): boolean => (id === CONFLICT ? merge !== 'clean' : (failing?.includes(id) ?? true));
  const outdated = feedback.standing?.filter(({ about }) => !about.some(isTrue)) ?? [];
  if (outdated.length === 0) return;
  feedback.standing = feedback.standing?.filter((each) => !outdated.includes(each));
  const ids = outdated.map(({ messageId }) => messageId);
  session.outdated = [...(session.outdated ?? []), ...ids].slice(-REMEMBERED_MESSAGES);
  decision.reconcile();
}

/** A person's word after we asked for one buys the agent its rounds again. */
export function renewCiRounds(session: WantedSession, writtenAt: number): void {
  for (const feedback of Object.values(session.ci ?? {})) {
    if (feedback.escalatedAt === undefined || isEarlier(writtenAt, feedback.escalatedAt)) continue;
    feedback.rounds = 0;
    feedback.escalatedAt = undefined;
  }
}

function askPerson(decision: Decision, { item }: ChecksEvent, feedback: CiFeedback): void {
  if (feedback.escalatedAt !== undefined) {
    decision.log('dispatch.dropped', { reason: 'ci-rounds-spent' });
    return;
  }
  feedback.escalatedAt = decision.platformNow;
  decision.log('ci.escalated', { pull_request: formatRef(item), rounds: feedback.rounds });
  const body =
    `Checks on this pull request have failed again after ${feedback.rounds} rounds of CI feedback, so it needs a person. ` +
    'The agent hears of no more failures until an authorized user comments here with what to do next.';
  decision.notify({ kind: 'report', topic: 'ci-rounds', body }, item);
  decision.alert('awaiting-input', 'ci');
}

function describe({ name, url, details, verdict = 'Failed' }: FailedCheck): string {
  return [`${verdict}: ${name}`, url, details].filter(Boolean).join('\n');
}
