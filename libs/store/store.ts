import type { Redis } from 'ioredis';
import { type Briefing, briefingSchema } from '../domain/briefing.ts';
import { type Heartbeat, heartbeatSchema } from '../domain/heartbeat.ts';
import { recordSchema, type WorkItemRecord } from '../domain/record.ts';
import { type Ref, refKey } from '../domain/ref.ts';
import { type SessionState, sessionStateSchema } from '../domain/session-state.ts';
import { type Slot, slotSchema } from '../domain/slot.ts';
import { keys } from './keys.ts';
import { Table } from './table.ts';
import { Transaction } from './transaction.ts';

export interface Store {
  redis: Redis;
  records: Table<WorkItemRecord>;
  sessions: Table<SessionState>;
  briefings: Table<Briefing>;
  heartbeats: Table<Heartbeat>;
  slots: Table<Slot>;
  transaction(): Transaction;
  itemIdOf(ref: Ref): Promise<string | undefined>;
}

export function createStore(redis: Redis): Store {
  return {
    redis,
    records: new Table(redis, keys.records, recordSchema),
    sessions: new Table(redis, keys.sessions, sessionStateSchema),
    briefings: new Table(redis, keys.briefings, briefingSchema),
    heartbeats: new Table(redis, keys.heartbeats, heartbeatSchema),
    slots: new Table(redis, keys.slots, slotSchema),
    transaction: () => new Transaction(redis),
    itemIdOf: async (ref) => (await redis.hget(keys.refs, refKey(ref))) ?? undefined,
  };
}
