import type { CommentEdit, CommentEvent } from '../../../../libs/domain/inbox/ticket-events.ts';
import type { Said } from '../../../../libs/domain/process/requests.ts';
import type { Walked } from '../../../../libs/domain/process/state.ts';
import { type Actor, placeOf } from '../../../../libs/domain/work-item.ts';
import { aboutNow } from '../../../../libs/process/engine/answers.ts';
import { SIGN_OFF } from '../../../../libs/process/engine/standing.ts';
import { readAnswer } from '../../../../libs/process/words/read-verdict.ts';
import { readComment } from '../../../../libs/text/read-comment.ts';
import type { Decision } from '../decision.ts';
import { wordsForProcess } from '../triggers.ts';
import { AGENTS_LOGIN, whyNotEntitled } from './entitled.ts';
import { feedback, lookAtWork, refuseAnswer } from './look.ts';
import { noteChecklistEdit } from './on-checklist.ts';
import { lookUp, step, tellTicket, whenWalking } from './walking.ts';

/** An authorized user's comment may choose the phases or answer a gate. A bot's cannot, nor a remark on one line. */
export function onSaid(decision: Decision, event: CommentEvent, meaning: 'execute' | 'feedback'): void {
  const { actor, reviewState, commit, at: writtenAt, comment, item } = event;
  if (!decision.openSession || !actor || actor.isBot) return;
  whenWalking(decision, (walked) => {
    const source = { place: placeOf(item), nodeId: comment.nodeId, isReview: comment.kind === 'review', at: writtenAt };
    const about = aboutNow(walked.state);
    const body = wordsForProcess(decision, event.body);
    const said = {
      by: actor.login,
      body,
      reviewState,
      commit,
      writtenAt,
      heardAt: decision.circumstances.now,
      source,
      about,
    };
    if (comment.kind === 'review-comment') {
      if (walked.state.parked && /^\W*(approved?|security sign[- ]?off)\W*$/i.test(body))
        refuseAnswer(
          decision,
          said,
          'it is on one line of the diff. Post the same words in the conversation, or in a review',
        );
    } else if (about?.gate === 'selection') {
      onSelecting(
        decision,
        walked,
        { ...said, isBarred: Boolean(whyNotEntitled(decision, actor, 'approve')) },
        meaning,
      );
    } else {
      onAnswer(decision, walked, said, actor, event);
    }
  });
}

function onSelecting(
  decision: Decision,
  { checklistTag: tag }: Walked,
  said: Said,
  meaning: 'execute' | 'feedback',
): void {
  const { enabled, keywords } = decision.settings.control;
  // This answers our own question, so it is heard even while command keywords are off.
  const isExecute = enabled ? meaning === 'execute' : readComment(said.body, keywords).commands.includes('execute');
  if (isExecute && tag)
    lookUp(decision, { kind: 'checklist', place: placeOf(decision.record.item), tag, execute: said });
  else if (['approval', 'near-miss'].includes(readAnswer(said.body, said.reviewState, 'selection').kind))
    tellTicket(
      decision,
      `**The phases are still to be chosen.** To accept the checklist, comment \`${keywords.execute}\`.`,
      said.source?.place,
    );
}

/** What opens a gate counts only once the work has been looked at. An objection does not wait for that. */
function onAnswer(decision: Decision, walked: Walked, said: Said, actor: Actor, { isEdited }: CommentEvent): void {
  const gate = said.about?.gate;
  const { kind } = readAnswer(said.body, said.reviewState, gate);
  if (kind === 'nothing') return;
  if (kind === 'waiver' || (kind === 'approval' && gate)) {
    const isSignOff = gate === SIGN_OFF && kind === 'approval';
    const why = isEdited
      ? 'it was edited before it was read, and others can edit it too. Post it again'
      : whyNotEntitled(decision, actor, isSignOff ? 'sign-off' : 'approve');
    if (why) refuseAnswer(decision, said, why);
    else lookAtWork(decision, walked, { approval: said });
    // Anyone authorized may object, and so must be able to take that back.
    const own = walked.state.objections.flatMap(({ by, source }) =>
      by === said.by && source && source.at <= said.writtenAt ? source.nodeId : [],
    );
    if (why && why !== AGENTS_LOGIN && !isEdited && kind === 'approval' && own.length > 0)
      step(decision, walked, { type: 'look', at: said.heardAt, withdrawn: own });
    return;
  }
  const isApplied = kind !== 'withdrawal' && step(decision, walked, feedback(decision, said)).status === 'pass';
  if (isApplied || kind === 'withdrawal') lookAtWork(decision, walked, { approval: said });
}

/** An edit may be of the checklist, or of a comment in which someone decided something. */
export function onSaidAnew(decision: Decision, event: CommentEdit): void {
  whenWalking(decision, (walked) => {
    noteChecklistEdit(decision, walked, event);
    const { approvals = [], objections } = walked.state;
    const { nodeId } = event.comment;
    if (![...approvals, ...objections].some(({ source }) => source?.nodeId === nodeId)) return;
    if (event.isDeleted) step(decision, walked, { type: 'look', at: decision.circumstances.now, withdrawn: [nodeId] });
    else lookAtWork(decision, walked);
  });
}
