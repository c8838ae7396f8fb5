import type { Octokit } from '@octokit/rest';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import { classifyFailure } from '../../../libs/platform/github/classify-failure.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { readBeginning } from '../../../libs/store/fresh-start.ts';
import { statusOf } from '../read-github.ts';
import type { Lease } from './lease.ts';
import { pollRepository } from './poll-repository.ts';
import { pollStates } from './poll-state.ts';
import { putPollStatus, readPollStatus } from './poll-status.ts';
import { listTargets, type Target } from './targets.ts';

export interface Cycle {
  sources: Target['sources'];
  /** `all` takes in the repositories that are polled only because they have sessions. */
  scope: 'sources' | 'all';
  replayStarts?: boolean;
  /** Since when each source has been ours to poll. Its first poll may come much later. */
  listedSince?: ReadonlyMap<string, number>;
  signal?: AbortSignal;
}

export interface CycleReport {
  repositories: number;
  events: number;
  errors: string[];
}

/** One repository's failure never stops the others. A rate limit stops them all, and is nobody's failure. */
export async function runCycle(
  context: ServiceContext,
  github: Octokit,
  lease: Lease,
  cycle: Cycle,
): Promise<CycleReport> {
  const { store, audit, log } = context;
  const status = await readPollStatus(store);
  const beginning = await readBeginning(context);
  const targets = listTargets(cycle.sources, (await store.records.all()).values());
  const report: CycleReport = { repositories: 0, events: 0, errors: [] };
  const transaction = lease.transaction();
  let hasNewTrouble = false;

  for (const [name, target] of targets) {
    if (cycle.signal?.aborted) break;
    const isSource = target.sources.length > 0;
    if (!isSource && cycle.scope === 'sources') continue;
    const startsFrom = cycle.replayStarts || (isSource && beginning.kind === 'fresh') ? 0 : beginning.at;
    const listedAt = cycle.listedSince?.get(name);
    // What came before a loss of data may have been acted on. GitHub's times are whole seconds.
    const newsFrom =
      listedAt && Math.ceil(Math.max(listedAt, beginning.kind === 'fresh' ? 0 : beginning.at) / 1000) * 1000;
    try {
      report.events += await pollRepository(context, github, { name, target, lease, startsFrom, newsFrom });
      report.repositories++;
      if (status.troubles[name])
        audit.within(transaction, auditEvent('poll.recovered', { source: 'poll', repository: name }));
      delete status.troubles[name];
    } catch (thrown) {
      const failure = classifyFailure(thrown, Date.now());
      if (failure.kind === 'rate-limited') {
        status.limitedUntil = failure.until;
        report.errors.push(`GitHub's rate limit holds until ${new Date(failure.until).toISOString()}`);
        break;
      }
      const advice = failure.kind === 'permanent' ? '; check its name, and that the token may read it' : '';
      const text = `cannot poll ${name}: ${failure.error}${advice}`;
      const kind = failure.kind === 'permanent' ? String(statusOf(thrown)) : failure.kind;
      report.errors.push(text);
      if (status.troubles[name]?.kind !== kind) {
        hasNewTrouble = true;
        log.warn(text);
        const fields = { source: 'poll', repository: name, error: failure.error, will_retry: true };
        audit.within(transaction, auditEvent('poll.provider_error', fields));
      }
      status.troubles[name] = { kind, text };
    }
  }

  // A repository that comes back much later is seen afresh, instead of having its past replayed.
  const states = pollStates(store);
  for (const name of await store.redis.hkeys(states.key)) if (!targets.has(name)) states.remove(transaction, name);
  for (const name of Object.keys(status.troubles)) if (!targets.has(name)) delete status.troubles[name];
  if (status.limitedUntil <= Date.now()) {
    status.sourcesPolledAt = Date.now();
    if (cycle.scope === 'all') status.sessionsPolledAt = Date.now();
  }
  putPollStatus(transaction, status);
  if (report.events > 0 || hasNewTrouble)
    audit.within(transaction, auditEvent('poll.cycle', { source: 'poll', ...report }));
  await transaction.commit();
  return report;
}
