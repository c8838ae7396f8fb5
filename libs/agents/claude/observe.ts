import { join } from 'node:path';
import { z } from 'zod';
import { AgentFolder } from '../../sandbox/agent-files.ts';
import { betweenTurns, readInputBox } from '../input-box.ts';
import { parseJsonLine } from '../transcript.ts';
import type { Evidence, Observation } from '../types.ts';

const statusFileSchema = z.object({
  sessionId: z.string(),
  startedAt: z.number(),
  status: z.string(),
  statusUpdatedAt: z.number(),
});
type StatusFile = z.infer<typeof statusFileSchema>;

/** By now a healthy start has given every signal that it is going to. */
const SIGNALS_DUE_MS = 10_000;
const STATUS_FILE_BYTES = 16_384;

const NO_STATUS_FILE =
  'Claude Code keeps no status file that we can read, so after an interrupted turn messages wait for its idle notification';
const ADOPTED =
  'this agent was started without our hooks, so a paste while its status file says idle counts as delivered';
const NO_HOOKS =
  "Claude Code's hooks do not run, so no message can be confirmed and all are held; check disableAllHooks";

/** Hooks say nothing after Esc or "No", the status file is internal, and only the screen shows a draft. All three must agree. */
export async function observeClaude(folder: string, evidence: Evidence): Promise<Observation> {
  const { signals } = evidence;
  const file = findStatusFile(folder, evidence);
  const isOverdue = Date.now() - (file?.startedAt ?? evidence.startedAt) > SIGNALS_DUE_MS;
  if (!signals && evidence.isAdopted) return observeWithoutHooks(file, evidence);
  if (!signals) return { state: 'starting', degraded: file && isOverdue ? NO_HOOKS : undefined };

  const known = { limitedAt: signals.limitedAt, degraded: !file && isOverdue ? NO_STATUS_FILE : undefined };
  if (file?.status === 'waiting') return { ...known, state: 'dialog' };
  const box = readInputBox(await evidence.screen(), evidence.pane.cursor, '❯');
  const fileSaysIdle = file?.status === 'idle' && file.statusUpdatedAt > signals.at;
  const isInTurn =
    file?.status === 'busy' || (!fileSaysIdle && (signals.turn === 'running' || signals.turn === 'dialog'));
  if (isInTurn) return { ...known, state: signals.turn === 'dialog' && box.state === 'hidden' ? 'dialog' : 'working' };
  // SessionStart comes before the input box works, and before a prompt from the command line is submitted.
  if (signals.turn === 'none') return { ...known, state: 'starting' };
  return { ...known, ...betweenTurns(box), turnError: signals.turnError };
}

async function observeWithoutHooks(file: StatusFile | undefined, evidence: Evidence): Promise<Observation> {
  if (file?.status !== 'idle') return { state: file?.status === 'waiting' ? 'dialog' : 'working', degraded: ADOPTED };
  return { ...betweenTurns(readInputBox(await evidence.screen(), evidence.pane.cursor, '❯')), degraded: ADOPTED };
}

/** Named after Claude Code's pid, which is the pane's unless a wrapper or a sandbox started it. */
function findStatusFile(ownFolder: string, { home, pane, signals, startedAt }: Evidence): StatusFile | undefined {
  const folder = join(home ? join(home, '.claude') : ownFolder, 'sessions');
  const files = new AgentFolder(home ?? folder);
  const read = (name: string): StatusFile | undefined => {
    const [json] = parseJsonLine(String(files.readPart(join(folder, name), 0, STATUS_FILE_BYTES)));
    const file = statusFileSchema.safeParse(json).data;
    // A killed run leaves its file behind.
    return file && file.startedAt >= startedAt ? file : undefined;
  };
  const byPid = home ? undefined : read(`${pane.pid}.json`);
  if (byPid || (!signals && !home)) return byPid;
  return files
    .list(folder)
    .map(read)
    .find((file) => file && (!signals || file.sessionId === signals.conversationId));
}
