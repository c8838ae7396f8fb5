import { setTimeout as sleep } from 'node:timers/promises';
import type { TicketAnswer } from '../../../libs/domain/inbox/operator-events.ts';
import { type Lookup, processLookupKey } from '../../../libs/domain/lookup.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import type { Connected } from '../../../libs/platform/connect.ts';
import { type Failure, failureOf } from '../../../libs/platform/errors.ts';
import { changeEvents } from '../../../libs/platform/objects.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { putAnswer } from '../../../libs/queue/ask.ts';
import { backoffMs, type Consumer, DONE, type Work } from '../../../libs/queue/consume.ts';
import { accept } from '../accept.ts';
import { asApproved } from '../approved-text.ts';
import { refreshRosters, tellIfCollaborator } from '../people/rosters.ts';
import { askForProcess, readThread, unanswered } from './questions.ts';

type LookupOf<Kind> = Extract<Lookup, { kind: Kind }>;

/** A session starts better without its thread than not at all. What nobody waits for outlasts an outage of an hour. */
const ATTEMPTS: Record<Lookup['kind'], number> = {
  thread: 3,
  ticket: 3,
  process: 22,
  labels: 22,
  rosters: 1,
  collaborator: 3,
};
const FIRST_DELAY_SECONDS = 0.25;
/** How long a briefing waits for a repo config that is slower than its thread. */
const CONFIG_GRACE_MS = 500;

export function lookupsConsumer(context: Connected): Consumer<Lookup> {
  return {
    lane: context.lanes.lookups,
    retries: true,
    async handle(work) {
      const { attempt, head } = work;
      const { kind } = head.payload;
      const question = kind === 'process' ? head.payload.question : undefined;
      // A look that no answer waits for gives way to the next.
      if (question?.kind === 'pull-files' && !question.approval) {
        const { notBefore: until = 0 } = question;
        if ((await context.lanes.lookups.length(work.key)) > 1) return DONE;
        if (until > Date.now()) return { outcome: 'wait', until };
      }
      try {
        await answer(context, work);
      } catch (thrown) {
        const failure = failureOf(thrown);
        // An operator waits for a ticket, and would rather hear of the limit.
        if (failure.kind === 'rate-limited' && kind !== 'ticket' && kind !== 'rosters')
          return { outcome: 'wait', until: failure.until };
        if (failure.kind === 'transient' && attempt < ATTEMPTS[kind])
          return { outcome: 'retry', at: Date.now() + backoffMs(FIRST_DELAY_SECONDS, attempt), error: failure.error };
        await giveUp(context, work, failure);
      }
      return DONE;
    },
  };
}

async function answer(context: Connected, work: Work<Lookup>): Promise<void> {
  const { lanes, platforms } = context;
  const {
    key,
    head: { payload: lookup },
    attempt,
    transaction,
  } = work;
  switch (lookup.kind) {
    case 'thread': {
      const addConfig = beginConfig(context, work, lookup);
      const thread = await readThread(platforms, lookup, attempt >= ATTEMPTS.thread);
      await addConfig();
      return lanes.inbox.append(transaction, key, { type: 'thread', start: lookup.start, ...thread });
    }
    case 'process':
      return lanes.inbox.append(transaction, lookup.itemId, {
        type: 'process',
        news: await askForProcess(platforms, lookup.question),
      });
    case 'ticket': {
      const { item, ticket } = await platforms.tracker(lookup.ref).findTicket(lookup.ref);
      return putAnswer(transaction, lookup.requestId, { item, ticket } satisfies TicketAnswer);
    }
    case 'labels':
      return acceptLabelChanges(context, lookup);
    case 'rosters': {
      const failure = await refreshRosters(context, lookup.place, lookup.groups, lookup.since);
      return putAnswer(transaction, lookup.requestId, failure ? 'failed' : 'read');
    }
    case 'collaborator':
      return tellIfCollaborator(context, transaction, lookup);
  }
}

async function giveUp(context: Connected, work: Work<Lookup>, { kind, error }: Failure): Promise<void> {
  const { lanes, audit } = context;
  const {
    key,
    head: { payload: lookup },
    transaction,
  } = work;
  switch (lookup.kind) {
    case 'thread':
      await beginConfig(context, work, lookup)();
      return lanes.inbox.append(transaction, key, { type: 'thread', start: lookup.start, comments: [], error });
    case 'process':
      return lanes.inbox.append(transaction, lookup.itemId, {
        type: 'process',
        news: unanswered(lookup.question, error),
      });
    case 'ticket':
      return putAnswer(transaction, lookup.requestId, {
        error,
        isPermanent: kind === 'permanent',
      } satisfies TicketAnswer);
    case 'rosters':
      return putAnswer(transaction, lookup.requestId, 'failed');
    // Where we cannot tell, they count as a stranger.
    case 'collaborator':
      return;
    case 'labels':
      return audit.within(
        transaction,
        auditEvent('poll.item_error', { work_item: formatRef(lookup.place), error, will_retry: false }),
      );
  }
}

/**
 * Reads the repo config beside the thread, so that the briefing can speak of the process at no cost in time.
 * The function that it returns adds the answer, or else queues the question for later.
 */
function beginConfig(
  { lanes, platforms }: Connected,
  { key: itemId, transaction }: Work<Lookup>,
  { configFrom, start }: LookupOf<'thread'>,
): () => Promise<void> {
  if (!configFrom) return async () => {};
  const question = { kind: 'harness-config', place: configFrom, generation: start.briefing.generation } as const;
  const reading = askForProcess(platforms, question).catch(() => undefined);
  return async () => {
    const news = await Promise.race([reading, sleep(CONFIG_GRACE_MS, undefined, { ref: false })]);
    if (news) lanes.inbox.append(transaction, itemId, { type: 'process', news });
    else lanes.lookups.append(transaction, processLookupKey(itemId), { kind: 'process', itemId, question });
  };
}

async function acceptLabelChanges(context: Connected, { place, since, origin }: LookupOf<'labels'>): Promise<void> {
  const tracker = context.platforms.tracker(place);
  const changes = (await tracker.readChanges(place)).filter(
    ({ type, at }) => (type === 'label' || type === 'assignment') && at >= since,
  );
  const found = await tracker.findTicket(place);
  for (const change of changes) {
    // Several webhooks may lead to one change.
    for (const event of changeEvents({ ...found, origin: { ...origin, deliveryId: `change-${change.id}` } }, change)) {
      const received = auditEvent('webhook.received', { action: event.origin.action, verified: true });
      await accept(context, { ...event, ...(await asApproved(context, found, event)) }, received);
    }
  }
}
