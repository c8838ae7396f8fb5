import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { settingsFor } from '../../../libs/config/settings.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import type { Connected } from '../../../libs/platform/connect.ts';
import { failureOf } from '../../../libs/platform/errors.ts';
import { DEFAULT_PLATFORM } from '../../../libs/platform/registry.ts';
import type { Platform } from '../../../libs/platform/types.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { makePrivateFolder, statePaths } from '../../../libs/runtime/state-paths.ts';
import {
  type Beginning,
  hookedRepositories,
  type Lease,
  pollStates,
  pollStatuses,
  readPollStatus,
  settleBeginning,
} from '../../../libs/store/polls.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import type { CyclePace } from './pacer.ts';
import { pollRepository } from './poll-repository.ts';
import { listTargets, type Sources, type Target } from './targets.ts';

export interface Cycle {
  platform: Platform;
  sources: Sources;
  /** `all` takes in the repositories that are polled only because they have sessions or have sent webhooks. */
  scope: 'sources' | 'all';
  replayStarts?: boolean;
  /** Since when each source has been ours to poll. Its first poll may come much later. */
  listedSince?: ReadonlyMap<string, number>;
  signal?: AbortSignal;
  pace?: CyclePace;
  /** Is told every open record. */
  onRecords?(records: ReadonlyMap<string, WorkItemRecord>): void;
  /** Runs a repository's poll once no other poll of it runs. */
  alone?<Result>(name: string, poll: () => Promise<Result>): Promise<Result>;
}

export interface CycleReport {
  repositories: number;
  events: number;
  errors: string[];
}

/** One repository's failure never stops the others. A rate limit stops all of its platform, and is nobody's failure. */
export async function runCycle(context: Connected, lease: Lease, cycle: Cycle): Promise<CycleReport> {
  const { store, audit, log } = context;
  const { platform, pace, replayStarts, alone = (_name, poll) => poll() } = cycle;
  const status = await readPollStatus(store, platform.name);
  const beginning = await readBeginning(context);
  const hooked = await hookedRepositories(store).all();
  const records = await store.records.where('open');
  cycle.onRecords?.(records);
  const targets = listTargets(cycle.sources, records.values(), hooked.values());
  const report: CycleReport = { repositories: 0, events: 0, errors: [] };
  const transaction = lease.transaction();
  let hasNewTrouble = false;

  const isDue = (target: Target): boolean =>
    target.provider === platform.name &&
    (target.sources.length > 0 || cycle.scope === 'all') &&
    settingsFor(context.config(), target).enabled;
  // Otherwise the same repositories would be left out each time that a cycle is cut short.
  const listed = [...targets].filter(([, target]) => isDue(target)).sort(([a], [b]) => a.localeCompare(b, 'en'));
  const first = listed.findIndex(([name]) => name === status.stoppedAt) + 1;
  let isWhole = true;

  for (const [done, [name, target]] of [...listed.slice(first), ...listed.slice(0, first)].entries()) {
    await pace?.awaitTurn(done / listed.length);
    isWhole = !cycle.signal?.aborted;
    if (!isWhole) break;
    if (!isDue(target)) continue;
    status.stoppedAt = name;
    const sweeps = (isSweepDue: boolean): boolean => isSweepDue && (pace?.maySweep(name) ?? true);
    const assignment = { name, target, lease, replayStarts, sweeps, ...horizonsOf(cycle, beginning, name, target) };
    const { accepted, failure } = await alone(name, () => pollRepository(context, assignment)).then(
      (polled) => {
        report.repositories++;
        return polled;
      },
      (thrown: unknown) => ({ accepted: 0, failure: failureOf(thrown) }),
    );
    report.events += accepted;
    if (!failure) {
      if (status.troubles[name])
        audit.within(transaction, auditEvent('poll.recovered', { source: 'poll', repository: name }));
      delete status.troubles[name];
    } else if (failure.kind === 'rate-limited') {
      report.errors.push(`${platform.title}'s rate limit holds until ${new Date(failure.until).toISOString()}`);
      if (failure.isPartial) continue;
      status.limitedUntil = failure.until;
      isWhole = false;
      break;
    } else {
      const advice = failure.kind === 'permanent' ? '; check its name, and that the token may read it' : '';
      const text = `cannot poll ${name}: ${failure.error}${advice}`;
      const kind = failure.kind === 'permanent' ? String(failure.status) : failure.kind;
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
  const isOurs = (name: string): boolean => (/^(\w+):/.exec(name)?.[1] ?? DEFAULT_PLATFORM.name) === platform.name;
  for (const name of await states.ids()) if (isOurs(name) && !targets.has(name)) states.remove(transaction, name);
  // Its next webhook brings it back.
  for (const name of hooked.keys())
    if (status.troubles[name]?.kind === '404' || (isOurs(name) && !platform.webhook(context.config()).enabled))
      hookedRepositories(store).remove(transaction, name);
  for (const name of Object.keys(status.troubles)) if (!targets.has(name)) delete status.troubles[name];
  if (isWhole) {
    status.stoppedAt = undefined;
    status.sourcesPolledAt = Date.now();
    if (cycle.scope === 'all') status.sessionsPolledAt = Date.now();
  }
  pollStatuses(store).put(transaction, platform.name, status);
  if (report.events > 0 || hasNewTrouble)
    audit.within(transaction, auditEvent('poll.cycle', { source: 'poll', ...report }));
  await transaction.commit();
  return report;
}

/** How far back a repository's first poll looks for starts, and for other news. */
export function horizonsOf(
  { replayStarts, listedSince }: Pick<Cycle, 'replayStarts' | 'listedSince'>,
  beginning: Beginning,
  name: string,
  { sources }: Target,
): { startsFrom: number; newsFrom?: number } {
  const isFresh = beginning.kind === 'fresh';
  const listedAt = listedSince?.get(name);
  return {
    startsFrom: replayStarts || (sources.length > 0 && isFresh) ? 0 : beginning.at,
    // What came before a loss of data may have been acted on. Platforms' times are whole seconds.
    newsFrom: listedAt && Math.ceil(Math.max(listedAt, isFresh ? 0 : beginning.at) / 1000) * 1000,
  };
}

/** A file outlives Redis's data, so a file with no mark in Redis means that we have forgotten what we did. */
export async function readBeginning({ store, config, log }: ServiceContext): Promise<Beginning> {
  const folder = statePaths(config().state.root).run;
  const file = join(folder, 'has-run');
  const hasRun = existsSync(file);
  const beginning = await settleBeginning(store, { kind: hasRun ? 'data-lost' : 'fresh', at: Date.now() });
  try {
    if (!hasRun) {
      makePrivateFolder(folder);
      writeFileSync(file, 'While this file exists, an empty Redis does not run old start commands again.\n');
    }
  } catch (error) {
    log.warn(`cannot write ${file}, so old starts would run again if Redis lost its data: ${errorText(error)}`);
  }
  return beginning;
}
