import type { OutcomeOf } from '../../../../libs/domain/inbox/runner-events.ts';
import { audiencesOf, MOST_STEPS, type PlanChange, type Progress } from '../../../../libs/domain/progress.ts';
import type { WantedSession } from '../../../../libs/domain/record.ts';
import { digestOf } from '../../../../libs/domain/versions.ts';
import { type Place, placeOf, workItemId } from '../../../../libs/domain/work-item.ts';
import type { Decision } from '../decision.ts';
import { statusText } from './status-text.ts';

// Keeps what the ticket is shown of a session up to date.

export function progressOf(session: WantedSession): Progress {
  session.progress ??= {};
  return session.progress;
}

export function notePlan(session: WantedSession, { isWhole, steps }: PlanChange): void {
  const progress = progressOf(session);
  const plan = new Map((isWhole ? [] : (progress.plan ?? [])).map((step) => [step.id, step]));
  for (const step of steps) {
    const before = plan.get(step.id);
    const { id, text = before?.text, status = before?.status ?? 'pending' } = step;
    if (text && status !== 'deleted') plan.set(id, { id, text, status });
    else plan.delete(id);
  }
  progress.plan = [...plan.values()].slice(-MOST_STEPS);
}

export function notePull(
  { record: { session } }: Decision,
  pull: Place,
  news: NonNullable<Progress['pulls']>[string],
): void {
  if (!session) return;
  const progress = progressOf(session);
  progress.pulls = { ...progress.pulls, [workItemId(pull)]: { ...progress.pulls?.[workItemId(pull)], ...news } };
}

/** Posts a turn's answer wherever it was asked for, unless the agent has written there since. */
export function relay(
  decision: Decision,
  session: WantedSession,
  { text, prompts, epoch }: OutcomeOf<'answered'>,
): void {
  const replied = Object.entries(session.progress?.replied ?? {}).filter(([, reply]) => reply.epoch === epoch);
  const isByPerson = prompts.some(({ comment }) => comment);
  for (const { place, thread, seq } of audiencesOf(prompts)) {
    const counts = (placeId: string): boolean => !isByPerson || placeId === '*' || placeId === workItemId(place);
    if (replied.some(([placeId, reply]) => counts(placeId) && reply.seq >= seq)) continue;
    decision.effects.push({
      type: 'notice',
      notice: { ref: decision.ref, place, thread, content: { kind: 'agent-answer', body: text } },
    });
  }
}

/** After every decision. The cost of a running turn changes all the time, so it only goes along with other news. */
export function updateStatus(decision: Decision): void {
  const { record, settings, ref } = decision;
  const { session, generation } = record;
  const isLast = session?.status === 'closed';
  if (!session || !settings.progress.enabled || (isLast && !session.progress?.shown)) return;
  const progress = progressOf(session);
  const body = statusText(decision, session);
  const shown = digestOf(progress.activity === 'working' && !isLast ? body.replace(/^- \*\*Cost:.*\n?/m, '') : body);
  if (shown === progress.shown) return;
  progress.shown = shown;
  const update = { ref, place: placeOf(record.item), session: `${generation}-${session.createdAt}`, body, isLast };
  decision.effects.push({ type: 'status', update });
}
