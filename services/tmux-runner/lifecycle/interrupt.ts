import type { OutcomeOf } from '../../../libs/domain/inbox/runner-events.ts';
import type { RunningState } from '../../../libs/domain/session-state.ts';
import { abandonBatch, givesReceipts, hasReceipt } from './batch.ts';
import { agentFields, type Draft, enter, log, report } from './draft.ts';
import type { Live, Next } from './step.ts';

// No key and no hook stops both a turn and its command in every agent. So it is ended, and its next message resumes it.

export function isToInterrupt({ wanted, state }: Draft): boolean {
  return (wanted.interrupt?.at ?? 0) > (state.delivery.interruptedAt ?? 0);
}

export function finishInterrupt(draft: Draft, how: OutcomeOf<'interrupted'>['how']): void {
  const at = draft.wanted.interrupt?.at ?? 0;
  draft.state.delivery.interruptedAt = at;
  log(draft, 'session.interrupted', { ...agentFields(draft.state), effect: how });
  report(draft, { kind: 'interrupted', at, how });
}

/** Undefined when delivery is to go on: there was nothing to stop, or a batch must first be confirmed. */
export function interrupt(draft: Draft, state: RunningState, { observation, mail }: Live): Next | undefined {
  const { abilities, settings } = draft;
  const { agent, batch } = state;
  const hasHooks = givesReceipts(draft, agent);
  const isInTurn = observation.state === 'working' || observation.state === 'dialog';
  if (batch?.via === 'mailbox') {
    if (mail === 'read') return undefined;
    if (mail !== 'taken') return { kind: 'withdraw-mail', agent, batch };
  } else if (batch && (!isInTurn || hasReceipt(draft, agent, batch))) return undefined;
  // Without hooks nothing shows that it is idle, and a finished turn may have left a command running.
  if (hasHooks && !isInTurn && !agent.signals?.hasBackgroundWork) return void finishInterrupt(draft, 'was-idle');
  if (!abilities?.canResume || !settings.tmux.resumeOnRespawn) return void finishInterrupt(draft, 'cannot-resume');
  abandonBatch(draft);
  enter(draft, { phase: 'hibernating', agent });
  return 'reread';
}
