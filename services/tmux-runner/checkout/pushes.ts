import type { Proposal, PushResult } from '../../../libs/domain/proposal.ts';
import { hasOpenSession } from '../../../libs/domain/record.ts';
import { type Consumer, DONE } from '../../../libs/queue/consume.ts';
import type { Runner } from '../runner.ts';
import { ownerOf, whoseIs } from './of-session.ts';

/** Pushes a session's branch for its pull request. The outcome goes back through the inbox. */
export function pushesConsumer(runner: Runner): Consumer<Proposal> {
  return {
    lane: runner.lanes.pushes(runner.name),
    async handle({ key: itemId, head: { payload: proposal }, transaction }) {
      const outcome = { kind: 'pushed', proposal, result: await pushFor(runner, itemId, proposal) } as const;
      runner.lanes.inbox.append(transaction, itemId, {
        type: 'outcome',
        generation: proposal.caller.generation,
        outcome,
      });
      return DONE;
    },
  };
}

async function pushFor(runner: Runner, itemId: string, { caller }: Proposal): Promise<PushResult> {
  const [record, state] = await Promise.all([runner.store.records.get(itemId), runner.store.sessions.get(itemId)]);
  const failed = (error: string): PushResult => ({ outcome: 'failed', error });
  if (!hasOpenSession(record) || record.generation !== caller.generation) return failed('the session has been closed');
  const { session, item } = record;
  if ((session.interrupt?.at ?? 0) >= caller.askedAt) return failed('the turn was interrupted before the push');
  if (!state?.home.cwd || state.runner !== runner.name) return failed('the session has no checkout here');
  const owner = await ownerOf(whoseIs(runner, itemId, item), item, state.home);
  return runner.checkouts.pushHead(owner, state.home.cwd, session.baseBranch);
}
