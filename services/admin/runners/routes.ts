import { z } from 'zod';
import { type ActionOutcome, combined, failed, succeeded, warned } from '../../../libs/api/action-outcome.ts';
import {
  type DrainRequest,
  drainRequestSchema,
  type MoveRequest,
  moveRequestSchema,
  wakeRequestSchema,
} from '../../../libs/api/requests.ts';
import { type RunnerView, runnerViewSchema } from '../../../libs/api/runner-view.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { keys } from '../../../libs/store/keys.ts';
import { type KnownRunner, listRunners } from '../../../libs/store/runners.ts';
import { type Api, action, counted } from '../api.ts';
import { askDispatcher, askRunner, wordRefusal } from '../ask.ts';
import { wakeSession } from '../sessions/control.ts';
import { readSession, readSessions, type SessionFacts } from '../sessions/facts.ts';
import { awaitSession } from '../sessions/waits.ts';
import { findWorkItem } from '../work-items/find.ts';

export function runnerRoutes(api: Api, context: ServiceContext): void {
  api.get('/runners', { schema: { summary: 'List runners', response: { 200: z.array(runnerViewSchema) } } }, () =>
    viewRunners(context),
  );
  api.post('/runners/drain', { schema: action('Keep new sessions off a runner', drainRequestSchema) }, ({ body }) =>
    drainRunner(context, body),
  );
  api.post('/sessions/move', { schema: action('Move a session to another runner', moveRequestSchema) }, ({ body }) =>
    moveSession(context, body),
  );
  api.post('/sessions/wake', { schema: action('Resume a hibernated agent', wakeRequestSchema) }, ({ body }) =>
    wakeSession(context, body),
  );
}

export async function viewRunners(context: ServiceContext): Promise<RunnerView[]> {
  const { store } = context;
  const [runners, sessions, slots] = await Promise.all([
    listRunners(store),
    readSessions(context, await context.store.records.where('started')),
    store.slots.all(),
  ]);
  return runners.map(({ name, load, isPresent, isDraining, lastSeenAt, problem }) => {
    const own = sessions.filter(({ wanted }) => wanted.runner === name);
    const leftovers = [...slots.values()].filter(({ runner, leftover }) => runner === name && leftover);
    return {
      name,
      state: !isPresent ? 'away' : problem ? 'unhealthy' : 'running',
      draining: isDraining,
      sessions: load,
      liveAgents: own.filter(({ state }) => state?.agent).length + leftovers.length,
      queued: own.reduce((sum, { waiting }) => sum + waiting.length, 0),
      lastSeenAt: lastSeenAt ? new Date(lastSeenAt).toISOString() : null,
      problem: (isPresent && problem) || null,
    };
  });
}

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
