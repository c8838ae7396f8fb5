import { type ActionOutcome, combined, failed, succeeded, warned } from '../../../libs/api/action-outcome.ts';
import type { MoveRequest } from '../../../libs/api/requests.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { type KnownRunner, listRunners } from '../../../libs/store/runners.ts';
import { askDispatcher } from '../ask-dispatcher.ts';
import { askRunner } from '../ask-runner.ts';
import { findWorkItem } from '../find-work-item.ts';
import { readSession, type SessionFacts } from '../read-sessions.ts';
import { awaitSession } from './await-session.ts';
import { noSuchRunner } from './drain-runner.ts';
import { wakeSession } from './wake-session.ts';
import { wordRefusal } from './word-refusal.ts';

/** The conversation and the checkout stay behind, so it asks first what that would strand. */
export async function moveSession(context: ServiceContext, request: MoveRequest): Promise<ActionOutcome> {
  const { to, force, actor } = request;
  const { itemId, record } = await findWorkItem(context.store, { role: 'operator' }, request.ref);
  const ref = formatRef(record.item);
  const [facts, runners] = await Promise.all([readSession(context, itemId), listRunners(context.store)]);
  if (!facts || facts.wanted.status === 'closed') return wordRefusal(ref, 'no-session');
  const from = facts.wanted.runner;
  if (to === from) return failed(`${ref}: it is already on ${from}`);

  const [target] = runners
    .filter((runner) => (to === undefined ? runner.name !== from && !unfitness(runner) : runner.name === to))
    .sort((a, b) => a.load - b.load);
  if (!target && to !== undefined) return noSuchRunner(to, runners);
  if (!target) return failed(`${ref}: no other runner can take it; see \`the-loop runners list\``);
  if (unfitness(target)) return failed(`${ref}: the runner ${target.name} ${unfitness(target)}`);

  const stranded = (await strandedWork(context, facts)).map((line) => `${ref}: ${line}`);
  if (stranded.length > 0 && !force)
    return failed(...stranded, `${ref}: not moved. Have the work pushed, or use --force to leave it on ${from}`);

  const result = await askDispatcher(context, itemId, { action: { verb: 'move', runner: target.name }, actor });
  if (result.effect !== 'moved') return wordRefusal(ref, result.reason);
  const moved = await awaitSession(context, itemId, ({ state }) =>
    state?.runner === target.name
      ? succeeded(
          `${ref}: moved from ${from} to ${target.name}; its conversation stays behind, and a new agent is briefed`,
        )
      : undefined,
  );
  const wasAwake = facts.state?.agent !== undefined && facts.wanted.status === 'active';
  return combined(
    warned(...stranded),
    moved ?? failed(`${ref}: the move to ${target.name} is not finished. Follow it with \`the-loop explain ${ref}\``),
    moved && wasAwake ? await wakeSession(context, request) : succeeded(),
  );
}

function unfitness({ isPresent, isDraining, problem }: KnownRunner): string | undefined {
  if (!isPresent) return 'is not running';
  return isDraining ? 'is draining' : problem && `is unhealthy: ${problem}`;
}

async function strandedWork(context: ServiceContext, { itemId, state, isRunnerAway }: SessionFacts): Promise<string[]> {
  if (!state?.checkout) return [];
  const { runner, checkout } = state;
  const answer = isRunnerAway
    ? undefined
    : await askRunner(context, runner, { kind: 'unsaved-work', itemId }).catch(() => undefined);
  if (!answer) return [`${runner} has not answered, so ${checkout.path} may hold unsaved work`];
  return (answer.lines ?? []).map((work) => `${checkout.path} holds unsaved work: ${work}`);
}
