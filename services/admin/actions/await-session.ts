import { setTimeout as sleep } from 'node:timers/promises';
import type { ActionOutcome } from '../../../libs/api/action-outcome.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { readSession, type SessionFacts } from '../read-sessions.ts';

const WAIT_MS = 60_000;
const POLL_MS = 100;

/** Reads an open session until `judge` has an outcome. Undefined when it closes or the time is up. */
export async function awaitSession(
  context: ServiceContext,
  itemId: string,
  judge: (facts: SessionFacts) => ActionOutcome | undefined,
): Promise<ActionOutcome | undefined> {
  for (const deadline = Date.now() + WAIT_MS; Date.now() < deadline; await sleep(POLL_MS)) {
    const facts = await readSession(context, itemId);
    if (!facts || facts.wanted.status === 'closed') return undefined;
    const outcome = judge(facts);
    if (outcome) return outcome;
  }
  return undefined;
}
