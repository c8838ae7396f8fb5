import { setTimeout as sleep } from 'node:timers/promises';
import type { Runner } from '../runner.ts';
import { listPanes, type Pane } from '../tmux/panes.ts';
import type { Occupied } from '../tmux/probe.ts';
import { quote } from '../tmux/quote.ts';
import { killSession, setSessionAside } from '../tmux/sessions.ts';

const POLL_MS = 50;
const KILL_WAIT_MS = 2000;

/** SIGTERM, then SIGKILL, to the pane's process group. The pane stays, for reading. */
export async function endAgent(runner: Runner, tmuxName: string, pane: Pane): Promise<'ended' | 'survived'> {
  const { tmux, host } = runner;
  // 0 and 1 would address far more than one group.
  if (pane.pid <= 1) return 'survived';
  await tmux.run(`set-option -w -t ${quote(pane.id)} remain-on-exit on`);
  const isGone = async (): Promise<boolean> => {
    const listing = await listPanes(tmux, tmuxName);
    if (listing.outcome !== 'listed') return listing.outcome === 'no-server';
    return !listing.panes.some(({ pid, dead }) => pid === pane.pid && !dead);
  };
  const waits = { TERM: runner.config().routing.tmux.harnessKillGraceSeconds * 1000, KILL: KILL_WAIT_MS };
  for (const [signal, waitMs] of Object.entries(waits)) {
    await host.run({ argv: ['sh', '-c', 'kill -s "$1" -- "-$2"', 'sh', signal, String(pane.pid)], timeoutMs: 5000 });
    const deadline = Date.now() + waitMs;
    do {
      if (await isGone()) return 'ended';
      await sleep(POLL_MS);
    } while (Date.now() < deadline);
  }
  return 'survived';
}

/** Frees the name of an ended agent's tmux session. One in which a person still runs something is only renamed. */
export async function clearSession({ tmux }: Runner, tmuxName: string, { pane, panes }: Occupied): Promise<void> {
  const isInUse = panes.some(({ epoch, dead }) => !epoch && !dead);
  await (isInUse ? setSessionAside(tmux, pane, tmuxName) : killSession(tmux, pane));
}
