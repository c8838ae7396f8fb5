import { type ActionOutcome, combined, failed, succeeded, warned } from '../../../libs/api/action-outcome.ts';
import type { DrainRequest } from '../../../libs/api/requests.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { keys } from '../../../libs/store/keys.ts';
import { type KnownRunner, listRunners } from '../../../libs/store/runners.ts';
import { counted } from '../counted.ts';

export async function drainRunner(
  { store, audit }: ServiceContext,
  { name, undo, actor }: DrainRequest,
): Promise<ActionOutcome> {
  const runners = await listRunners(store);
  const runner = runners.find((each) => each.name === name);
  if (!runner) return noSuchRunner(name, runners);
  if (runner.isDraining === undo) {
    const transaction = store.transaction().add(undo ? 'SREM' : 'SADD', keys.draining, name);
    audit.within(transaction, auditEvent(undo ? 'runner.undrained' : 'runner.drained', { runner: name, actor }));
    await transaction.commit();
  }
  if (undo) return succeeded(`${name}: takes new sessions`);
  const isLast = runners.every((each) => each === runner || each.isDraining);
  return combined(
    succeeded(`${name}: takes no new sessions; \`the-loop runners drain ${name} --undo\` reverses that`),
    runner.load > 0
      ? succeeded(`${name}: keeps ${counted(runner.load, 'open session')}; \`the-loop sessions move\` moves one`)
      : succeeded(),
    isLast ? warned('every runner is draining, so new sessions are still placed on one of them') : succeeded(),
  );
}

export function noSuchRunner(name: string, runners: readonly KnownRunner[]): ActionOutcome {
  return failed(`there is no runner "${name}"; known: ${runners.map((each) => each.name).join(', ') || 'none'}`);
}
