import type { RunnerView } from '../../libs/api/runner-view.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { listRunners } from '../../libs/store/runners.ts';
import { readSessions } from './read-sessions.ts';

export async function viewRunners(context: ServiceContext): Promise<RunnerView[]> {
  const { store } = context;
  const [runners, sessions, slots] = await Promise.all([listRunners(store), readSessions(context), store.slots.all()]);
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
