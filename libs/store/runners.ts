import { isBeating } from '../domain/heartbeat.ts';
import { keys } from './keys.ts';
import type { Store } from './store.ts';
import type { Transaction } from './transaction.ts';

export interface KnownRunner {
  name: string;
  /** Its open sessions, whether or not their agents are running. */
  load: number;
  isPresent: boolean;
  /** It takes no new sessions. */
  isDraining: boolean;
  lastSeenAt?: number;
  problem?: string;
}

/** Every runner that is running, has sessions or is being drained, by name. */
export async function listRunners({ redis, heartbeats }: Store): Promise<KnownRunner[]> {
  const [beats, loads, draining] = await Promise.all([
    heartbeats.all(),
    redis.hgetall(keys.runnerLoad),
    redis.smembers(keys.draining),
  ]);
  const newestFirst = [...beats.values()].sort((a, b) => b.at - a.at);
  const loaded = Object.keys(loads).filter((name) => Number(loads[name]) > 0);
  const names = new Set([...newestFirst.flatMap(({ runner }) => runner ?? []), ...loaded, ...draining]);
  return [...names].sort().map((name) => {
    const beat = newestFirst.find(({ runner }) => runner === name);
    return {
      name,
      load: Number(loads[name] ?? 0),
      isPresent: beat !== undefined && isBeating(beat, Date.now()),
      isDraining: draining.includes(name),
      lastSeenAt: beat?.at,
      problem: beat?.problem,
    };
  });
}

export function setDraining(transaction: Transaction, runner: string, isDraining: boolean): void {
  transaction.add(isDraining ? 'SADD' : 'SREM', keys.draining, runner);
}
