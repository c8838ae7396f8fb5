import type { Redis } from 'ioredis';
import { type Heartbeat, heartbeatSchema } from '../domain/heartbeat.ts';
import { type Briefing, briefingSchema } from '../domain/message.ts';
import { hasOpenSession, recordSchema, type WorkItemRecord } from '../domain/record.ts';
import { type SessionState, sessionStateSchema } from '../domain/session-state.ts';
import { type Slot, slotSchema } from '../domain/slot.ts';
import type { Ref } from '../domain/work-item.ts';
import { refKey } from '../platform/refs.ts';
import { durabilityProblems } from './connect.ts';
import type { OtherFormatError } from './format.ts';
import { keys } from './keys.ts';
import { RateLimits } from './rate-limits.ts';
import { Directory, Table } from './table.ts';
import { type Transaction, transactionsOn } from './transaction.ts';

const RECORD_INDEXES = {
  open: hasOpenSession,
  /** It has a session, open or closed. */
  started: ({ session }: WorkItemRecord): boolean => session !== undefined,
  /** Its last command was a start, but no session is open. */
  armed: (record: WorkItemRecord): boolean => record.control?.command === 'start' && !hasOpenSession(record),
  'given-up': ({ givenUp }: WorkItemRecord): boolean => givenUp.length > 0,
};

/** `keys.ts` says what each table holds. */
export interface Store {
  /** For this library and the queue's alone. */
  redis: Redis;
  records: Table<WorkItemRecord, keyof typeof RECORD_INDEXES>;
  sessions: Table<SessionState>;
  briefings: Table<Briefing>;
  heartbeats: Table<Heartbeat>;
  slots: Table<Slot>;
  refs: Directory;
  links: Directory;
  tokens: Directory;
  tmuxNames: Directory;
  admission: Directory;
  runnerLoad: Directory;
  runnerHomes: Directory;
  totals: Directory;
  rateLimits: RateLimits;
  transaction(): Transaction;
  /** For a writer that has nothing more to do if an expectation fails. */
  write(fill: (transaction: Transaction) => void): Promise<void>;
  itemIdOf(ref: Ref): Promise<string | undefined>;
  isConnected(): boolean;
  ping(): Promise<unknown>;
  /** Calls `listener` each time that Redis is back, perhaps without its data. Returns how to stop. */
  onReconnect(listener: () => void): () => void;
  durabilityProblems(): Promise<string[]>;
}

/** `onOtherFormat` is told when a write is refused because the data is another release's. */
export function createStore(redis: Redis, onOtherFormat: (error: OtherFormatError) => void = () => {}): Store {
  const transaction = transactionsOn(redis, onOtherFormat);
  const refs = new Directory(redis, keys.refs);
  return {
    redis,
    records: new Table(redis, keys.records, recordSchema, RECORD_INDEXES),
    sessions: new Table(redis, keys.sessions, sessionStateSchema),
    briefings: new Table(redis, keys.briefings, briefingSchema),
    heartbeats: new Table(redis, keys.heartbeats, heartbeatSchema),
    slots: new Table(redis, keys.slots, slotSchema),
    refs,
    links: new Directory(redis, keys.links),
    tokens: new Directory(redis, keys.tokens),
    tmuxNames: new Directory(redis, keys.tmuxNames),
    admission: new Directory(redis, keys.admission),
    runnerLoad: new Directory(redis, keys.runnerLoad),
    runnerHomes: new Directory(redis, keys.runnerHomes),
    totals: new Directory(redis, keys.totals),
    rateLimits: new RateLimits(redis),
    transaction,
    async write(fill): Promise<void> {
      const writes = transaction();
      fill(writes);
      await writes.commit();
    },
    itemIdOf: (ref) => refs.get(refKey(ref)),
    isConnected: () => redis.status === 'ready',
    ping: () => redis.ping(),
    onReconnect(listener) {
      redis.on('ready', listener);
      return () => void redis.off('ready', listener);
    },
    durabilityProblems: () => durabilityProblems(redis),
  };
}
