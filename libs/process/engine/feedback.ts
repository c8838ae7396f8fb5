import type { ProcessResult } from '../../domain/process/requests.ts';
import { readVerdict, signsOffSecurity } from '../words/read-verdict.ts';
import { type InputOf, result } from './types.ts';
import type { Walk } from './walk.ts';

export function onFeedback(walk: Walk, input: InputOf<'feedback'>, login: string): ProcessResult {
  const { state, node } = walk;
  const { parked } = state;
  if (!parked || parked.reason === 'selection') return result('ignored', 'no-open-gate');
  // A comment found late answered something else. GitHub's times are in whole seconds.
  if (input.writtenAt < Math.floor(parked.since / 1000) * 1000) return result('ignored', 'before-gate');

  const verdict = readVerdict(input.body, input.reviewState);
  const isChanges = verdict === 'changes-requested';
  const isClear = isChanges || (parked.reason === 'sign-off' ? signsOffSecurity(input.body) : verdict !== 'unclear');
  if (!isClear) return result('ignored', 'unclear');
  const outcome = parked.reason === 'sign-off' && !isChanges ? 'signed-off' : verdict;
  walk.audit('graph.gate_answered', { gate: parked.reason, outcome, actor: login });

  if (parked.reason === 'escalation') {
    state.parked = undefined;
    if (!isChanges) walk.visit.roundsEndedBy = login;
    const next = isChanges ? 'wants the rounds to go on' : 'ended the rounds; claim the step once it is logged';
    walk.tellAgent(`At ${node.id}, ${login} ${next}.`);
  } else if (isChanges) {
    const target = node.changesGoTo ?? 'implementation';
    if (node.approves) Object.assign(walk.visit, { outcome: verdict, by: login, exitedAt: input.at });
    walk.audit('graph.advanced', { to: target, outcome: verdict });
    walk.tellAgent(`${login} requested changes at ${node.id}. Note them in the execution log, and make them.`);
    walk.jumpTo(target);
  } else if (parked.reason === 'sign-off') {
    state.signOff = { by: login, at: input.at };
    walk.goOn();
  } else if (verdict !== 'unclear') {
    if (node.approves === 'spec') state.risk.agreed = state.risk.declared;
    walk.leave(verdict, login);
  }
  return result('pass', outcome);
}
