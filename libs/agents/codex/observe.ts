import { z } from 'zod';
import { errorKindSchema } from '../hooks/records.ts';
import { betweenTurns, readInputBox } from '../input-box.ts';
import { readLastRecords, transcriptFolder } from '../transcript.ts';
import type { Evidence, Observation } from '../types.ts';

const turnEventSchema = z.object({
  timestamp: z.string().transform((text) => Date.parse(text)),
  payload: z.object({
    type: z.enum(['task_started', 'task_complete', 'turn_aborted']),
    error: z.object({ codex_error_info: z.unknown().optional() }).nullish(),
  }),
});

const LIMIT_ERROR = /usage_limit|rate_limit|"http_status_code":429/;
const SPINNER = /^[\u2800-\u28ff]/;
const SIGNALS_DUE_MS = 20_000;
const ADOPTED =
  'this agent was taken over and no hook of ours has spoken, so a paste while its title and screen say idle counts as delivered';
const NO_HOOKS =
  "Codex's hooks do not run, so no message can be confirmed and all are held; attach and trust them with /hooks";

/** No hook fires when a turn fails, so the transcript is asked too. Codex draws its input box before it is ready. */
export async function observeCodex(evidence: Evidence): Promise<Observation> {
  const { signals, home, pane, screen, startedAt, isAdopted } = evidence;
  const box = readInputBox(await screen(), pane.cursor, '›');
  const isAsking = pane.title.includes('Action Required');
  // Its hooks, if it has any, are silent until the next prompt.
  if (!signals && isAdopted) {
    if (isAsking) return { state: 'dialog', degraded: ADOPTED };
    return { ...(SPINNER.test(pane.title) ? { state: 'working' } : betweenTurns(box)), degraded: ADOPTED };
  }
  if (!signals || signals.turn === 'none') {
    const isOverdue = box.state !== 'hidden' && Date.now() - startedAt > SIGNALS_DUE_MS;
    return { state: 'starting', degraded: isOverdue ? NO_HOOKS : undefined };
  }
  if (isAsking) return { state: 'dialog' };

  const { transcript } = signals;
  const lastEvent = (transcript ? readLastRecords(transcriptFolder(home, transcript), transcript, 65_536) : [])
    .map((record) => turnEventSchema.safeParse(record).data)
    .find(Boolean);
  const end =
    lastEvent?.payload.type !== 'task_started' && lastEvent && lastEvent.timestamp >= Math.floor(signals.at)
      ? lastEvent
      : undefined;
  let { limitedAt } = signals;
  if (end) limitedAt = LIMIT_ERROR.test(JSON.stringify(end.payload.error ?? '')) ? end.timestamp : undefined;
  const isInTurn =
    lastEvent?.payload.type === 'task_started' || (signals.turn !== 'ended' && !end) || SPINNER.test(pane.title);
  if (isInTurn && box.state !== 'hidden') return { state: 'working', limitedAt };
  const error = limitedAt === undefined ? end?.payload.error : undefined;
  return { ...betweenTurns(box), limitedAt, turnError: error ? kindOf(error.codex_error_info) : undefined };
}

/** A word, or an object whose one key is that word. A refused key is `http_connection_failed`, so a status says more. */
function kindOf(info: unknown): string {
  const status = /"http_status_code":(\d{3})/.exec(JSON.stringify(info ?? ''))?.[1];
  if (status) return `http_${status}`;
  return errorKindSchema.parse(typeof info === 'object' && info ? Object.keys(info)[0] : info);
}
