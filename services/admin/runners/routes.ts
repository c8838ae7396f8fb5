import {
  type ActionOutcome,
  combined,
  type DrainRequest,
  drainRequestSchema,
  failed,
  type MoveRequest,
  moveRequestSchema,
  succeeded,
  warned,
} from '../../../libs/api/requests.ts';
import { type RunnerView, runnerViewSchema } from '../../../libs/api/session-view.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { type KnownRunner, listRunners, setDraining } from '../../../libs/store/runners.ts';
import { type Api, counted, isoTime, reads, takes } from '../api.ts';
import { askDispatcher, wordRefusal } from '../ask.ts';
import { wakeSession } from '../sessions/control.ts';
import { readSession, readSessions, type SessionFacts, unsavedWork } from '../sessions/facts.ts';
import { awaitSession } from '../sessions/waits.ts';
import { findWorkItem } from '../work-items/find.ts';

export function runnerRoutes(api: Api, context: ServiceContext): void {
  api.get('/runners', reads('List runners', runnerViewSchema.array()), () => viewRunners(context));
  api.post('/runners/drain', takes('Keep new sessions off a runner', drainRequestSchema), ({ body }) =>
    drainRunner(context, body),
  );
  api.post('/sessions/move', takes('Move a session to another runner', moveRequestSchema), ({ body }) =>
    moveSession(context, body),
  );
}

async function viewRunners(context: ServiceContext): Promise<RunnerView[]> {
  const { store } = context;
  const [runners, open, slots] = await Promise.all([listRunners(store), store.records.ids('open'), store.slots.all()]);
  // A closed session has its slot until its agent has ended.
  const sessions = await readSessions(context, await store.records.getMany([...open, ...slots.keys()]));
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
      lastSeenAt: lastSeenAt ? isoTime(lastSeenAt) : null,
      problem: (isPresent && problem) || null,
    };
  });
}

async function drainRunner({ store, audit }: ServiceContext, request: DrainRequest): Promise<ActionOutcome> {
  const { name, undo, actor } = request;
  const runners = await listRunners(store);
  const runner = runners.find((each) => each.name === name);
  if (!runner) return noSuchRunner(name, runners);
  if (runner.isDraining === undo) {
    await store.write((transaction) => {
      setDraining(transaction, name, !undo);
      audit.within(transaction, auditEvent(undo ? 'runner.undrained' : 'runner.drained', { runner: name, actor }));
    });
  }
  if (undo) return succeeded(`${name}: takes new sessions`);
  const isLast = runners.every((each) => each === runner || each.isDraining);
  const keeps = `${name}: keeps ${counted(runner.load, 'open session')}; \`the-loop sessions move\` moves one`;
  return combined(
    succeeded(`${name}: takes no new sessions; \`the-loop runners drain ${name} --undo\` reverses that`),
    runner.load > 0 && succeeded(keeps),
    isLast && warned('every runner is draining, so new sessions are still placed on one of them'),
  );
}

function noSuchRunner(name: string | undefined, runners: readonly KnownRunner[]): ActionOutcome {
  return failed(`there is no runner "${name}"; known: ${runners.map((each) => each.name).join(', ') || 'none'}`);
}

/** The conversation and the checkout stay behind, so the dispatcher is told whether that would strand work. */
async function moveSession(context: ServiceContext, request: MoveRequest): Promise<ActionOutcome> {
  const { to, force, actor } = request;
  const { itemId, ref } = await findWorkItem(context, request.ref);
  const facts = await readSession(context, itemId);
  if (!facts) return wordRefusal(ref, 'no-session');
  const from = facts.wanted.runner;
  const stranded = wordStranded(facts, await unsavedWork(context, facts));
  const action = { verb: 'move', runner: to, strandsWork: stranded.length > 0 && !force } as const;
  const { effect, reason, subject: target } = await askDispatcher(context, itemId, { action, actor });
  if (reason === 'already-there') return failed(`${ref}: it is already on ${from}`);
  if (reason === 'strands-work')
    return failed(...stranded, `${ref}: not moved. Have the work pushed, or use --force to leave it on ${from}`);
  if (effect !== 'moved') return wordUnfit(ref, reason, to, await listRunners(context.store));

  const done = `${ref}: moved from ${from} to ${target}; its conversation stays behind, and a new agent is briefed`;
  const moved = await awaitSession(context, itemId, ({ state }) =>
    state?.runner === target ? succeeded(done) : undefined,
  );
  const wasAwake = facts.state?.agent !== undefined && facts.wanted.status === 'active';
  return combined(
    warned(...stranded),
    moved ?? failed(`${ref}: the move to ${target} is not finished. Follow it with \`the-loop explain ${ref}\``),
    moved && wasAwake && (await wakeSession(context, request)),
  );
}

function wordStranded({ ref, state }: SessionFacts, unsaved: string[] | 'unknown'): string[] {
  const path = state?.checkout?.path;
  if (unsaved === 'unknown') return [`${ref}: ${state?.runner} has not answered, so ${path} may hold unsaved work`];
  return unsaved.map((work) => `${ref}: ${path} holds unsaved work: ${work}`);
}

function wordUnfit(ref: string, reason = '', to: string | undefined, runners: KnownRunner[]): ActionOutcome {
  if (reason === 'no-such-runner') return noSuchRunner(to, runners);
  const unfitness = {
    'runner-absent': 'is not running',
    'runner-draining': 'is draining',
    'runner-unhealthy': `is unhealthy: ${runners.find(({ name }) => name === to)?.problem}`,
  }[reason];
  return unfitness ? failed(`${ref}: the runner ${to} ${unfitness}`) : wordRefusal(ref, reason);
}
