import { rm } from 'node:fs/promises';
import { keys } from '../../../libs/store/keys.ts';
import type { Visit } from '../visit.ts';

/** Forgets the agent's run: its token stops working, and its files go once that is stored. */
export function releaseAgent(visit: Visit): void {
  const { runner, state } = visit;
  if (!state.agent) return;
  const { tokenHash, epoch } = state.agent;
  if (tokenHash) visit.transaction.add('HDEL', keys.tokens, tokenHash);
  visit.transaction.afterCommit(`remove ${epoch}`, () => {
    rm(runner.environment.runFolder(epoch), { recursive: true, force: true }).catch(() => {});
  });
  runner.watcher.forget(visit.itemId);
  state.agent = undefined;
  state.limit = undefined;
  state.restingSince = undefined;
  state.isStalled = undefined;
  state.degraded = undefined;
}
