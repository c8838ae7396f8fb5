import { isEarlier } from '../../../../libs/domain/hearing.ts';
import type { NewsOf } from '../../../../libs/domain/inbox/process-events.ts';
import type { CommentEvent } from '../../../../libs/domain/inbox/ticket-events.ts';
import type { Said } from '../../../../libs/domain/process/requests.ts';
import type { Walked } from '../../../../libs/domain/process/state.ts';
import { type Place, placeOf, workItemId } from '../../../../libs/domain/work-item.ts';
import { stepProcess } from '../../../../libs/process/engine/engine.ts';
import type { InputOf } from '../../../../libs/process/engine/types.ts';
import { fenced } from '../../../../libs/text/escape.ts';
import { readComment } from '../../../../libs/text/read-comment.ts';
import type { Decision } from '../decision.ts';
import { adopt, lookUp, step, tellTicket, whenWalking } from './walking.ts';

/** An authorized user's comment may choose the phases or answer a gate. A bot's cannot, nor a remark on one line. */
export function onSaid(decision: Decision, event: CommentEvent, meaning: 'execute' | 'feedback'): void {
  const { actor, body, reviewState, at: writtenAt, comment } = event;
  if (!decision.openSession || !actor || actor.isBot || comment.kind === 'review-comment') return;
  whenWalking(decision, (walked) => {
    const { record } = decision;
    const { state, policy, checklistTag: tag } = walked;
    const said = { by: actor.login, body, reviewState, writtenAt };
    if (!state.parked) return;
    if (state.parked.reason === 'selection') {
      const { enabled, keywords } = decision.settings.control;
      // This answers our own question, so it is heard even while command keywords are off.
      const isExecute = enabled ? meaning === 'execute' : readComment(body, keywords).commands.includes('execute');
      if (isExecute && tag) lookUp(decision, { kind: 'checklist', place: placeOf(record.item), tag, execute: said });
      return;
    }
    const stepped = stepProcess(state, feedback(decision, said), policy);
    const isLast = stepped.state.node === 'complete' || stepped.state.signOff?.at !== state.signOff?.at;
    // More may have been pushed since the last claim, so what is approved or signed is looked at first.
    if (isLast && stepped.result.reason !== 'changes-requested')
      lookUp(decision, { kind: 'pull-files', pulls: pullsOf(decision, event), approval: said });
    else adopt(decision, walked, stepped);
  });
}

/** A pull request is linked only after its first event, which may be this one. */
function pullsOf({ record }: Decision, { item }: CommentEvent): Place[] {
  const places = [...(record.pulls ?? []).map(({ place }) => place), ...(item.kind === 'pull' ? [placeOf(item)] : [])];
  return [...new Map(places.map((place) => [workItemId(place), place])).values()];
}

export function onChecklist(decision: Decision, walked: Walked, news: NewsOf<'checklist'>): void {
  const { execute, checklist, error } = news;
  if (walked.state.parked?.reason !== 'selection') return;
  const again = `Comment \`${decision.settings.control.keywords.execute}\` again.`;
  if (error !== undefined) {
    tellTicket(decision, `**The checklist could not be read.** ${again}\n\n${fenced(error)}`);
  } else if (isEarlier(execute.writtenAt, checklist?.editedAt ?? 0)) {
    tellTicket(decision, `**The checklist was edited after the phases were chosen.** Look it over. ${again}`);
  } else {
    const by = { kind: 'person', login: execute.by } as const;
    const { now: at } = decision.circumstances;
    step(decision, walked, { type: 'execute', at, by, body: execute.body, checklist: checklist?.body ?? '' });
  }
}

export function onPullFiles(decision: Decision, walked: Walked, { approval, paths }: NewsOf<'pull-files'>): void {
  const { session, item } = decision.record;
  if (!paths || !session) {
    onChangedFiles(decision, walked, { approval });
    return;
  }
  const task = { kind: 'changed-files', itemId: workItemId(item), approval, paths } as const;
  decision.effects.push({ type: 'task', runner: session.runner, task });
}

export function onChangedFiles(
  decision: Decision,
  walked: Walked,
  { approval, paths }: Omit<NewsOf<'changed-files'>, 'kind'>,
): void {
  if (!walked.state.parked) return;
  step(decision, walked, { type: 'recheck', at: decision.circumstances.now, changedPaths: paths });
  step(decision, walked, feedback(decision, approval));
}

function feedback({ circumstances }: Decision, { by, ...said }: Said): InputOf<'feedback'> {
  // The engine compares it with when the gate opened, by our clock.
  const writtenAt = said.writtenAt - (circumstances.clockLead ?? 0);
  return { ...said, writtenAt, type: 'feedback', at: circumstances.now, by: { kind: 'person', login: by } };
}
