import type { z } from 'zod';
import { type InboxEvent, inboxEventSchema } from '../domain/inbox/inbox-event.ts';
import type { TicketEvent } from '../domain/inbox/ticket-events.ts';
import { ticketEventSchema } from '../domain/inbox/ticket-events.ts';
import {
  type ChecksRequest,
  checksRequestSchema,
  type Lookup,
  lookupSchema,
  type RunnerTask,
  runnerTaskSchema,
} from '../domain/lookup.ts';
import { type Message, messageSchema } from '../domain/message.ts';
import { type Alert, alertSchema, type Notice, noticeSchema, type Reaction, reactionSchema } from '../domain/notice.ts';
import { type LabelChange, labelChangeSchema } from '../domain/process/state.ts';
import { type StatusChange, statusChangeSchema } from '../domain/process/status.ts';
import { type StatusUpdate, statusUpdateSchema } from '../domain/progress.ts';
import { type Proposal, type PushedProposal, proposalSchema, pushedProposalSchema } from '../domain/proposal.ts';
import { type LogLine, logLineSchema } from '../event-log/log-line.ts';
import type { Store } from '../store/store.ts';
import type { Jobs } from './jobs.ts';
import { Lane, type LaneOptions } from './lane.ts';

/** The key of a lane that has one list for the whole system. */
export const SHARED_KEY = 'all';

/** Every queue between the services. Unless stated, the key is a work item's id. */
export interface Lanes {
  inbox: Lane<InboxEvent>;
  /** Events from the inbox that wait until it is known whether their authors are obeyed. */
  unvetted: Lane<InboxEvent>;
  lookups: Lane<Lookup>;
  /** Under a pull request's id: its events, until ingest has read what it takes to route them. */
  pulls: Lane<TicketEvent>;
  /** Under a pull request's id or a commit: requests to look at its checks. */
  checks: Lane<ChecksRequest>;
  notices: Lane<Notice>;
  labels: Lane<LabelChange>;
  commitStatuses: Lane<StatusChange>;
  statuses: Lane<StatusUpdate>;
  /** Pull requests to open or update. */
  proposals: Lane<PushedProposal>;
  /** Under the platform's name. Apart from the notices, which must not wait behind them. */
  reactions: Lane<Reaction>;
  /** Under `SHARED_KEY`. */
  audit: Lane<LogLine>;
  /** Under `SHARED_KEY`. */
  alerts: Lane<Alert>;
  /** Under the runner's name, or a `processTaskKey`. */
  inspections(runner: string): Lane<RunnerTask>;
  /** Branches to push for a pull request. */
  pushes(runner: string): Lane<Proposal>;
  /** The lists are shared by all runners; only the wakes go to the named one. */
  outbox(runner: string): Lane<Message>;
}

/** Without `jobs`, one process must host every consumer. */
export function createLanes(store: Store, jobs?: Jobs): Lanes {
  const newLane = <Payload>(options: LaneOptions<Payload>): Lane<Payload> => new Lane(store, { ...options, jobs });

  function perRunner<Payload>(name: string, schema: z.ZodType<Payload>): (runner: string) => Lane<Payload> {
    const lanes = new Map<string, Lane<Payload>>();
    return (runner) => {
      const lane = lanes.get(runner) ?? newLane({ name, runner, schema });
      lanes.set(runner, lane);
      return lane;
    };
  }

  return {
    inbox: newLane({ name: 'inbox', schema: inboxEventSchema }),
    unvetted: newLane({ name: 'unvetted', schema: inboxEventSchema }),
    lookups: newLane({ name: 'lookups', schema: lookupSchema }),
    pulls: newLane({ name: 'pulls', schema: ticketEventSchema }),
    checks: newLane({ name: 'checks', schema: checksRequestSchema }),
    notices: newLane({ name: 'notices', schema: noticeSchema }),
    labels: newLane({ name: 'labels', schema: labelChangeSchema }),
    commitStatuses: newLane({ name: 'commit-statuses', schema: statusChangeSchema }),
    statuses: newLane({ name: 'statuses', schema: statusUpdateSchema, wakeDelayMs: 50 }),
    proposals: newLane({ name: 'proposals', schema: pushedProposalSchema }),
    reactions: newLane({ name: 'reactions', schema: reactionSchema, wakeDelayMs: 50 }),
    audit: newLane({ name: 'audit', schema: logLineSchema, wakeDelayMs: 50 }),
    alerts: newLane({ name: 'alerts', schema: alertSchema }),
    inspections: perRunner('inspections', runnerTaskSchema),
    pushes: perRunner('pushes', proposalSchema),
    outbox: perRunner('outbox', messageSchema),
  };
}
