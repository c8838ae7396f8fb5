import type { Batch } from '../../../libs/domain/session-state.ts';
import { backoffMs } from '../../../libs/queue/consume.ts';
import type { Next, Visit } from '../visit.ts';
import { acknowledge, fixBatch, fixNextBatch, receiptIdOf } from './batch.ts';
import { deliverByMail, followMail } from './deliver-by-mail.ts';
import { deliverByPaste } from './deliver-by-paste.ts';
import { fail, isBackingOff } from './fail.ts';
import { hold, rest } from './hold.ts';
import { givesReceipts, type LiveAgent } from './live-agent.ts';

/** Usage limits last hours, so tries to go on are this many times further apart than retries. */
const LIMIT_BACKOFF_FACTOR = 4;
const FIRST_PROMPT_TIMEOUT_MS = 20_000;

/** Moves the batch in flight along, or starts the next. There is never more than one. */
export async function deliver(visit: Visit, live: LiveAgent): Promise<Next> {
  const { state } = visit;
  const { agent, observation } = live;
  if (state.batch) return follow(visit, live, state.batch);

  const [head] = visit.deliverable;
  if (state.limit && observation.state === 'idle' && visit.wanted.status === 'active') {
    const pause = LIMIT_BACKOFF_FACTOR * backoffMs(visit.routing.retryDelaySeconds, state.limit.probes + 1);
    if (Date.now() < (observation.limitedAt ?? 0) + pause) return hold(visit, 'usage-limit');
    state.limit.probes += 1;
    return deliverByPaste(visit, live, fixBatch(visit, 'continue', 'paste', 0));
  }
  if (!head || state.limit) return rest(visit);
  if (isBackingOff(visit)) return hold(visit, 'retry');
  if (head.kind === 'start' && agent.briefed && agent.phase === 'running') {
    acknowledge(visit, agent, fixBatch(visit, 'messages', 'paste', 1));
    return 'revisit';
  }
  if (observation.state === 'idle') return deliverByPaste(visit, live, fixNextBatch(visit, agent.briefed, 'paste'));
  if (observation.state === 'working' && agent.briefed && givesReceipts(live) && live.harness.takesMail) {
    return deliverByMail(visit, live);
  }
  return hold(visit, observation.state);
}

async function follow(visit: Visit, live: LiveAgent, batch: Batch): Promise<Next> {
  const { agent, observation } = live;
  if (batch.via === 'mailbox') return followMail(visit, live, batch);
  const isConfirmed = givesReceipts(live)
    ? agent.signals?.receipts.includes(receiptIdOf(visit, batch))
    : batch.via === 'argv' && observation.state === 'idle';
  if (isConfirmed) {
    acknowledge(visit, agent, batch);
    return 'revisit';
  }
  if (batch.via === 'paste') return isBackingOff(visit) ? hold(visit, 'retry') : deliverByPaste(visit, live, batch);

  const idleFor = Date.now() - visit.state.activitySince;
  if (observation.state !== 'idle' || idleFor < FIRST_PROMPT_TIMEOUT_MS) {
    return hold(visit, observation.state === 'idle' ? 'receipt' : observation.state);
  }
  const next = fail(visit, 'delivery', 'the agent started, but did not take the prompt on its command line');
  visit.state.batch = undefined;
  return next;
}
