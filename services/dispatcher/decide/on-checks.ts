import { isEarlier } from '../../../libs/domain/hearing.ts';
import type { ChecksEvent, FailedCheck } from '../../../libs/domain/inbox/ticket-events.ts';
import type { CiFeedback, WantedSession } from '../../../libs/domain/record.ts';
import { placeOf, workItemId } from '../../../libs/domain/work-item.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { cleanText } from '../../../libs/text/clean-text.ts';
import type { Decision } from './decision.ts';
import { send } from './send.ts';

const REMEMBERED_RUNS = 500;

/** Each failed run and each new conflict is worth one turn. Anything else wakes nobody. */
export function onChecks(decision: Decision, event: ChecksEvent): void {
  const session = decision.openSession;
  if (!session || !decision.settings.ci.enabled) return;
  const pullId = workItemId(event.item);
  const pull_request = formatRef(event.item);
  const feedback = session.ci?.[pullId] ?? { reported: [], rounds: 0 };
  session.ci = { ...session.ci, [pullId]: feedback };
  const tell = (heading: string, raw: string): void => {
    const { text, removed } = cleanText(raw);
    if (removed.length > 0) decision.log('routing.text_removed', { removed });
    const { origin, at: writtenAt } = event;
    send(decision, session, { kind: 'ci', heading, text, place: placeOf(event.item), origin, writtenAt });
  };

  if (event.merge === 'conflict' && !feedback.conflict) {
    decision.log('ci.conflict', { pull_request });
    tell(`Merge conflict in ${pull_request}`, `${event.item.url} conflicts with its base branch and cannot be merged.`);
  }
  if (event.merge !== 'unknown') feedback.conflict = event.merge === 'conflict';

  const failures = event.failures.filter(({ id }) => !feedback.reported.includes(id));
  if (failures.length === 0) return;
  feedback.reported = [...feedback.reported, ...failures.map(({ id }) => id)].slice(-REMEMBERED_RUNS);
  if (feedback.rounds >= decision.settings.ci.maxRounds) {
    askPerson(decision, event, feedback);
    return;
  }
  feedback.rounds += 1;
  const checks = failures.map(({ name }) => cleanText(name).text);
  decision.log('ci.failed', { pull_request, checks, round: feedback.rounds });
  tell(`Failed checks on ${pull_request} at ${event.sha.slice(0, 7)}`, failures.map(describe).join('\n\n'));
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
  feedback.escalatedAt = decision.circumstances.now;
  decision.log('ci.escalated', { pull_request: formatRef(item), rounds: feedback.rounds });
  const body =
    `Checks on this pull request have failed again after ${feedback.rounds} rounds of CI feedback, so it needs a person. ` +
    'The agent hears of no more failures until an authorized user comments here with what to do next.';
  decision.notify({ kind: 'report', topic: 'ci-rounds', body }, item);
  decision.alert('awaiting-input');
}

function describe({ name, url, details }: FailedCheck): string {
  return [`Failed: ${name}`, url, details].filter(Boolean).join('\n');
}
