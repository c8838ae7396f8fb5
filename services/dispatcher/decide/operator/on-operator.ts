import type { ActionOf, OperatorEvent, OperatorResult } from '../../../../libs/domain/inbox/operator-events.ts';
import { formatRef, refKey } from '../../../../libs/platform/refs.ts';
import type { KnownRunner } from '../../../../libs/store/runners.ts';
import { spend } from '../budgets.ts';
import type { Decision } from '../decision.ts';
import { askToInterrupt, INTERRUPTED } from '../interrupt.ts';
import { propose } from '../proposals.ts';
import { linkPull, otherOwner } from '../pulls.ts';
import { settleByOperator } from '../requests/on-answer.ts';
import { close, control, importItem, reset } from './control.ts';
import { ask, drop, release, reply, retry } from './messages.ts';

export function onOperator(decision: Decision, event: OperatorEvent): void {
  const result = act(decision, event);
  decision.effects.push({ type: 'reply', requestId: event.requestId, result });
}

function act(decision: Decision, event: OperatorEvent): OperatorResult {
  const { action } = event;
  switch (action.verb) {
    case 'control':
      return control(decision, event, action);
    case 'close':
      return close(decision, event, action);
    case 'reply':
      return reply(decision, event, action);
    case 'ask':
      return ask(decision, event, action);
    case 'link-pr':
      return link(decision, action);
    case 'open-pull':
      return propose(decision, event, action);
    case 'settle':
      return settleByOperator(decision, event, action);
    case 'interrupt':
      return interrupt(decision, event, action);
    case 'reset':
      return reset(decision, event);
    case 'retry':
      return retry(decision, event, action);
    case 'release':
      return release(decision, event, action);
    case 'drop':
      return drop(decision, event, action);
    case 'wake':
      return wake(decision);
    case 'move':
      return move(decision, event, action);
    case 'spend':
      spend(decision, action.usage);
      return { effect: 'recorded' };
    case 'import':
      return importItem(decision, event, action);
  }
}

function interrupt(decision: Decision, event: OperatorEvent, { text }: ActionOf<'interrupt'>): OperatorResult {
  const session = decision.openSession;
  if (!session) return { effect: 'rejected', reason: 'no-session' };
  askToInterrupt(decision, session, event.actor);
  if (text.trim()) reply(decision, event, { verb: 'reply', text: `${INTERRUPTED}\n${text}`, comment: true });
  return { effect: 'queued' };
}

/** Time for an agent to resume and a person to attach. */
const WAKE_MS = 60_000;

function wake(decision: Decision): OperatorResult {
  const session = decision.openSession;
  if (!session) return { effect: 'rejected', reason: 'no-session' };
  session.awakeUntil = decision.circumstances.now + WAKE_MS;
  decision.reconcile();
  return { effect: 'running' };
}

function link(decision: Decision, { pull, mayTakeOver }: ActionOf<'link-pr'>): OperatorResult {
  if (decision.circumstances.openSessions?.has(refKey(pull))) return { effect: 'rejected', reason: 'has-own-session' };
  const owner = otherOwner(decision, pull);
  if (owner?.hasOpenSession && !mayTakeOver)
    return { effect: 'rejected', reason: 'linked-elsewhere', subject: formatRef(owner.item) };
  if (!decision.openSession) return { effect: 'rejected', reason: 'no-session' };
  return { effect: linkPull(decision, pull) === 'linked' ? 'linked' : 'noop' };
}

/** Both runners are told: the old one lets go, and the new one takes over. */
function move(
  decision: Decision,
  { actor }: OperatorEvent,
  { runner: named, strandsWork }: ActionOf<'move'>,
): OperatorResult {
  const session = decision.openSession;
  if (!session) return { effect: 'rejected', reason: 'no-session' };
  if (session.runner === named) return { effect: 'noop', reason: 'already-there' };
  const [target] = (decision.circumstances.runners ?? [])
    .filter((each) => (named === undefined ? each.name !== session.runner && !unfitness(each) : each.name === named))
    .sort((a, b) => a.load - b.load);
  if (!target) return { effect: 'rejected', reason: named === undefined ? 'no-other-runner' : 'no-such-runner' };
  const reason = unfitness(target) ?? (strandsWork ? 'strands-work' : undefined);
  if (reason) return { effect: 'rejected', reason, subject: target.name };

  decision.reconcile();
  // The new machine has its own attach command.
  Object.assign(session, { runner: target.name, announced: undefined, adopt: undefined });
  decision.reconcile();
  decision.log('control.command', { command: 'move', command_source: 'cli', actor, effect: 'moved' });
  return { effect: 'moved', subject: target.name };
}

function unfitness({ isPresent, isDraining, problem }: KnownRunner): string | undefined {
  if (!isPresent) return 'runner-absent';
  return isDraining ? 'runner-draining' : problem && 'runner-unhealthy';
}
