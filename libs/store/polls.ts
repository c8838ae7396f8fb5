import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { type RepositoryName, repositorySchema } from '../domain/work-item.ts';
import { PLATFORMS } from '../platform/registry.ts';
import { keys } from './keys.ts';
import type { Store } from './store.ts';
import { Directory, ScratchTable, type Table } from './table.ts';
import type { Transaction } from './transaction.ts';

/** A killed poller's turn passes to another after this long. */
const LEASE_MS = 6000;

const pollStateSchema = z.object({
  repoId: z.string(),
  /** The tracker's own. */
  bookmark: z.unknown().optional(),
  firstSeenAt: z.number(),
  sweptAt: z.number(),
  /** Starts written since then have been looked for. */
  startsFrom: z.number(),
  /** The imported sessions whose threads have been read. */
  caughtUp: z.array(z.string()).default([]),
  /** The watched items that have been reported as deleted or moved. */
  gone: z.array(z.number()).default([]),
  /** Something has changed since the watched items were last counted. */
  isRollCallOwed: z.boolean().default(false),
  /** Something that the first poll has to read could not be read yet. */
  isCatchUpOwed: z.boolean().optional(),
  texts: z.array(z.object({ number: z.number(), body: z.string(), at: z.number() })).default([]),
});
export type PollState = z.infer<typeof pollStateSchema>;

const pollStatusSchema = z.object({
  sourcesPolledAt: z.number().default(0),
  sessionsPolledAt: z.number().default(0),
  /** The rate limit holds until then. */
  limitedUntil: z.number().default(0),
  /** The repository at which a cycle was cut short. The next begins after it. */
  stoppedAt: z.string().optional(),
  /** By repository. `kind` tells a new trouble from the same one again. */
  troubles: z.record(z.string(), z.object({ kind: z.string(), text: z.string() })).default({}),
});
/** Shared by all replicas, so that they keep one schedule and report each trouble once. */
export type PollStatus = z.infer<typeof pollStatusSchema>;

const paceSchema = z.object({
  at: z.number(),
  quota: z.object({ remaining: z.number(), limit: z.number(), resetAt: z.number(), perMinute: z.number() }),
  /** The requests that may go now under each limit. Below zero, polls wait. */
  hour: z.number(),
  minute: z.number(),
});
export type Pace = z.infer<typeof paceSchema>;

const slownessSchema = z.object({ text: z.string(), periodMs: z.number(), until: z.number() }).optional();

const scheduleSchema = z.object({
  pace: paceSchema.optional(),
  /** What the platform has asked for between two polls of the same thing. */
  leastPauseMs: z.number().default(0),
  /** By active repository: when the last look ended, and how many in a row have failed. */
  looks: z.record(z.string(), z.object({ at: z.number(), failures: z.number() })).default({}),
  /** The repositories whose sweep has been put off, the first in line first. */
  owedSweeps: z.array(z.string()).default([]),
  slowed: z.object({ cycle: slownessSchema, looks: slownessSchema, sweeps: slownessSchema }).default({}),
});
/** Passed on with a platform's lease, so that replicas keep one pace. */
export type Schedule = z.infer<typeof scheduleSchema>;

const beginningSchema = z.object({ kind: z.enum(['fresh', 'data-lost']), at: z.number() });
/** When this Redis was first used, and whether the installation had another before it. */
export type Beginning = z.infer<typeof beginningSchema>;

export function pollStates({ redis }: Store): Table<PollState> {
  return new ScratchTable(redis, keys.polls, pollStateSchema);
}

export function hookedRepositories({ redis }: Store): Table<Omit<RepositoryName, 'host'>> {
  return new ScratchTable(redis, keys.hooked, repositorySchema.pick({ provider: true, owner: true, repo: true }));
}

export function pollStatuses({ redis }: Store): Table<PollStatus> {
  return new ScratchTable(redis, keys.pollStatus, pollStatusSchema);
}

export async function readPollStatus(store: Store, platform: string): Promise<PollStatus> {
  return (await pollStatuses(store).get(platform)) ?? pollStatusSchema.parse({});
}

export function schedules({ redis }: Store): Table<Schedule> {
  return new ScratchTable(redis, keys.pollSchedules, scheduleSchema);
}

export async function readSchedule(store: Store, platform: string): Promise<Schedule> {
  return (await schedules(store).get(platform)) ?? scheduleSchema.parse({});
}

/** Where polling is slower than the config asks, in words. */
export async function readSlowedPolling(store: Store): Promise<string[]> {
  const now = Date.now();
  const readings = PLATFORMS.map(async ({ name, title }) => {
    const [{ slowed, leastPauseMs }, { limitedUntil }] = await Promise.all([
      readSchedule(store, name),
      readPollStatus(store, name),
    ]);
    if (limitedUntil > now)
      return [`polling of ${title} waits for its rate limit, until ${new Date(limitedUntil).toISOString()}`];
    return [
      ...Object.values(slowed).flatMap((note) => (note && note.until > now ? note.text : [])),
      ...(leastPauseMs > 0
        ? [`${title} asks for ${leastPauseMs / 1000} s between polls, and is polled no faster`]
        : []),
    ];
  });
  return (await Promise.all(readings)).flat();
}

/** While a rate limit stretches the cycle, what else is polled waits as long, up to ten minutes. */
export async function readSlowedPeriodMs(store: Store, platform: string): Promise<number> {
  const { cycle } = (await readSchedule(store, platform)).slowed;
  return cycle && cycle.until > Date.now() ? Math.min(cycle.periodMs, 600_000) : 0;
}

/** The first one that was ever offered. */
export async function settleBeginning({ redis, write }: Store, offered: Beginning): Promise<Beginning> {
  await write((transaction) => transaction.add('SET', keys.beginning, JSON.stringify(offered), 'NX'));
  const stored = await redis.get(keys.beginning);
  return stored ? beginningSchema.parse(JSON.parse(stored)) : offered;
}

export interface Lease {
  /** Commits only while the lease is ours, so a poller that froze moves no bookmark back. */
  transaction(): Transaction;
  /** It ran out, as when the machine slept. */
  isLost(): boolean;
}

/** Runs `work` unless another process is polling that platform. */
export async function withLease<Result>(
  store: Store,
  platform: string,
  work: (lease: Lease) => Promise<Result>,
): Promise<Result | 'taken'> {
  const lease = new Directory(store.redis, keys.pollLease(platform));
  const holder = randomUUID();
  function heldBy(who: string | undefined): Transaction {
    const transaction = store.transaction();
    lease.expect(transaction, 'holder', who);
    return transaction;
  }
  const take = (from: string | undefined): Promise<string> =>
    heldBy(from).add('HSET', lease.key, 'holder', holder).add('PEXPIRE', lease.key, LEASE_MS).commit();

  if ((await take(undefined)) === 'conflict') return 'taken';
  let isLost = false;
  async function renew(): Promise<void> {
    if ((await take(holder)) === 'conflict') isLost = true;
  }
  const renewal = setInterval(() => void renew().catch(() => {}), LEASE_MS / 6);
  try {
    return await work({ transaction: () => heldBy(holder), isLost: () => isLost });
  } finally {
    clearInterval(renewal);
    await heldBy(holder)
      .add('DEL', lease.key)
      .commit()
      .catch(() => {});
  }
}
