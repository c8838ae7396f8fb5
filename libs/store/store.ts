import type { Redis } from 'ioredis';
import { type Heartbeat, heartbeatSchema } from '../domain/heartbeat.ts';
import { type Briefing, briefingSchema, type Missed, missedSchema } from '../domain/message.ts';
import { type StatusComment, statusCommentSchema } from '../domain/progress.ts';
import { hasOpenSession, recordSchema, type WorkItemRecord } from '../domain/record.ts';
import { type Roster, rosterSchema } from '../domain/roster.ts';
import { type SessionState, sessionStateSchema } from '../domain/session-state.ts';
import { type Slot, slotSchema } from '../domain/slot.ts';
import type { Ref } from '../domain/work-item.ts';
import { refKey } from '../platform/refs.ts';
import { durabilityProblems } from './connect.ts';
import type { OtherFormatError } from './keys.ts';
import { keys } from './keys.ts';
import { Listing } from './listing.ts';
import { RateLimits } from './rate-limits.ts';
import { Directory, ScratchTable, Table } from './table.ts';
import { type Transaction, transactionsOn } from './transaction.ts';

const RECORD_INDEXES = {
  open: hasOpenSession,
  /** It has a session, open or closed. */
  started: ({ session }: WorkItemRecord): boolean => session !== undefined,
  /** Its last command was a start, but no session is open. */
  armed: (record: WorkItemRecord): boolean => record.control?.command === 'start' && !hasOpenSession(record),
  'given-up': ({ givenUp }: WorkItemRecord): boolean => givenUp.length > 0,
};

const DIRECTORIES = [
  'refs',
  'links',
  'accounts',
  'clocks',
  'tokens',
  'tmuxNames',
  'admission',
  'runnerLoad',
  'runnerHomes',
  'totals',
] as const;
type Directories = Record<(typeof DIRECTORIES)[number], Directory>;

/** `keys.ts` says what each table holds. */
export interface Store extends Directories {
  /** For this library and the queue's alone. */
  redis: Redis;
  records: Table<WorkItemRecord, keyof typeof RECORD_INDEXES>;
  sessions: Table<SessionState>;
  briefings: Table<Briefing>;
  heartbeats: Table<Heartbeat>;
  slots: Table<Slot>;
  statusComments: Table<StatusComment>;
  rosters: Table<Roster>;
  missed: Table<Missed>;
  rateLimits: RateLimits;
  listing: Listing;
  transaction(): Transaction;
  /** For a writer that has nothing more to do if an expectation fails. */
  write(fill: (transaction: Transaction) => void): Promise<void>;
  itemIdOf(ref: Ref): Promise<string | undefined>;
  isConnected(): boolean;
  ping(): Promise<unknown>;
  /** What Redis says of itself. */
  info(): Promise<string>;
  /** Calls `listener` each time that Redis is back, perhaps without its data. Returns how to stop. */
  onReconnect(listener: () => void): () => void;
  durabilityProblems(): Promise<string[]>;
}

/** `onOtherFormat` is told when a write is refused because the data is another release's. */
export function createStore(redis: Redis, onOtherFormat: (error: OtherFormatError) => void = () => {}): Store {
  const transaction = transactionsOn(redis, onOtherFormat);
  const directories = Object.fromEntries(
    DIRECTORIES.map((name) => [name, new Directory(redis, keys[name])]),
  ) as Directories;
  const listing = new Listing(redis);
  const { marks } = listing;
  // Whoever meets damage notes it, so that `status` need not read everything.
  const onUnreadable = (itemId: string): void =>
    void transaction()
      .add('SADD', keys.damaged, itemId)
      .commit()
      .catch(() => {});
  return {
    redis,
    records: new Table(redis, keys.records, recordSchema, { indexes: RECORD_INDEXES, marks, onUnreadable }),
    sessions: new Table(redis, keys.sessions, sessionStateSchema, { marks, onUnreadable }),
    briefings: new Table(redis, keys.briefings, briefingSchema, { onUnreadable }),
    heartbeats: new Table(redis, keys.heartbeats, heartbeatSchema),
    slots: new Table(redis, keys.slots, slotSchema, { onUnreadable }),
    rosters: new Table(redis, keys.rosters, rosterSchema),
    missed: new Table(redis, keys.missed, missedSchema),
    statusComments: new ScratchTable(redis, keys.statusComments, statusCommentSchema),
    ...directories,
    rateLimits: new RateLimits(redis),
    listing,
    transaction,
    async write(fill): Promise<void> {
      const writes = transaction();
      fill(writes);
      await writes.commit();
    },
    itemIdOf: (ref) => directories.refs.get(refKey(ref)),
    isConnected: () => redis.status === 'ready',
    ping: () => redis.ping(),
    info: () => redis.info(),
    onReconnect(listener) {
      redis.on('ready', listener);
      return () => void redis.off('ready', listener);
    },
    durabilityProblems: () => durabilityProblems(redis),
  };
}
