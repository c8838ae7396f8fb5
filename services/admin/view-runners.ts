import type { RunnerView } from '../../libs/api/runner-view.ts';
import type { ServiceContext } from '../../libs/service/service.ts';
import { listRunners } from '../../libs/store/runners.ts';
import { readSessions } from './read-sessions.ts';

export async function viewRunners(context: ServiceContext): Promise<RunnerView[]> {
  const [runners, sessions] = await Promise.all([listRunners(context.store), readSessions(context)]);
  return runners.map(({ name, load, isPresent, isDraining, lastSeenAt, problem }) => {
    const own = sessions.filter(({ wanted }) => wanted.runner === name);
    return {
      name,
      state: !isPresent ? 'away' : problem ? 'unhealthy' : 'running',
      draining: isDraining,
      sessions: load,
      liveAgents: own.filter(({ state }) => state?.agent).length,
      queued: own.reduce((sum, { waiting }) => sum + waiting.length, 0),
      lastSeenAt: lastSeenAt ? new Date(lastSeenAt).toISOString() : null,
      problem: (isPresent && problem) || null,
    };
  });
}
