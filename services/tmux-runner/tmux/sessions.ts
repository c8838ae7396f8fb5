import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { TmuxResult } from './control-client.ts';
import { listPanes, type Pane } from './panes.ts';
import { type Occupied, probe, type Reach } from './probe.ts';
import type { Tmux } from './tmux.ts';
import { equals, quote } from './tmux.ts';

const POLL_MS = 50;
const KILL_WAIT_MS = 2000;

export type Creation = TmuxResult | { outcome: 'name-taken' };
export type Ending = 'ended' | 'survived';

interface Marks {
  owner: string;
  epoch: string;
  seq: number;
  batch: string;
  tokenHash: string;
  isConfined?: boolean;
  cwd?: string;
}

interface NewSession {
  name: string;
  marks: Marks;
  argv: readonly string[];
  env: Readonly<Record<string, string>>;
}

function markCommands(target: string, { owner, epoch, seq, batch, tokenHash, isConfined, cwd = '' }: Marks): string[] {
  const onPane = {
    '@epoch': epoch,
    '@seq': seq,
    '@batch': batch,
    '@enters': 1,
    '@token': tokenHash,
    '@cwd': cwd,
    '@confined': isConfined ? 1 : 0,
  };
  return [
    `set-option -t ${target} @owner ${quote(owner)}`,
    // With either of these on in the user's tmux.conf, agents would end when our client leaves.
    `set-option -t ${target} destroy-unattached off`,
    'set-option -s exit-unattached off',
    `set-option -w -t ${target} remain-on-exit on`,
    ...Object.entries(onPane).map(([name, value]) => `set-option -p -t ${target} ${name} ${quote(String(value))}`),
  ];
}

/** The marks are set in the same step, so after a crash the runner knows its own session. */
export function newSession(tmux: Tmux, { name, marks, argv, env }: NewSession): Promise<TmuxResult> {
  const variables = Object.entries(env).map(([variable, value]) => `-e ${quote(`${variable}=${value}`)}`);
  const create = `new-session -d -E -s ${quote(name)} -x 160 -y 48 ${variables.join(' ')} -- ${argv.map(quote).join(' ')}`;
  // A hook in the user's tmux.conf may open another pane or window, which would then be the current one.
  const firstPane = quote(`=${name}:^.{top-left}`);
  return tmux.run([create, ...markCommands(firstPane, marks)].join(' ; '), { startServer: true });
}

/** Like `newSession`, but a refusal is checked against what holds the name. */
export async function createSession(reach: Reach, session: NewSession): Promise<Creation> {
  const result = await newSession(reach.tmux, session);
  if (result.outcome !== 'refused') return result;
  const occupant = await probe(reach, session.name);
  // The error may be that of a hook in the user's tmux.conf.
  if ('pane' in occupant && occupant.pane.epoch === session.marks.epoch) return { outcome: 'ok', lines: [] };
  if (!result.error.startsWith('duplicate session') || occupant.state === 'unknown') return result;
  return occupant.state === 'absent' ? newSession(reach.tmux, session) : { outcome: 'name-taken' };
}

export function markPane(tmux: Tmux, pane: Pane, marks: Marks): Promise<TmuxResult> {
  return tmux.run(markCommands(quote(pane.id), marks).join(' ; '));
}

export function closeOnExit(tmux: Tmux, pane: Pane): Promise<TmuxResult> {
  return tmux.run(`set-option -w -t ${quote(pane.id)} remain-on-exit off`);
}

/** Only while the pane still holds the same process, so that a late worker cannot hit a successor. */
function ifUnchanged(pane: Pane, commands: string): string {
  return `if-shell -F -t ${quote(pane.id)} ${quote(equals('pane_pid', pane.pid))} { ${commands} }`;
}

export function killSession(tmux: Tmux, pane: Pane): Promise<TmuxResult> {
  return tmux.run(ifUnchanged(pane, `kill-session -t ${quote(pane.id)}`));
}

function leftName(name: string): string {
  return `left-${randomBytes(2).toString('hex')}-${name}`;
}

/** Frees a session's name without ending what a person still runs in it. */
export function setSessionAside(
  tmux: Tmux,
  pane: Pane,
  name: string,
  newName: string = leftName(name),
): Promise<TmuxResult> {
  const to = `-t ${quote(pane.id)}`;
  return tmux.run(ifUnchanged(pane, `set-option -u ${to} @owner ; rename-session ${to} ${quote(newName)}`));
}

/** What it takes to resume the pane's agent, should Redis be lost. */
export function markConversation(tmux: Tmux, pane: Pane, harness: string, conversationId: string): Promise<TmuxResult> {
  const set = `set-option -p -t ${quote(pane.id)}`;
  return tmux.run(`${set} @harness ${quote(harness)} ; ${set} @conversation ${quote(conversationId)}`);
}

/** SIGTERM, then SIGKILL, to the pane's process group. The pane stays, for reading. */
export async function endAgent(
  { tmux, machine }: Reach,
  { name, pane }: Occupied,
  graceSeconds: number,
): Promise<Ending> {
  // 0 and 1 would address far more than one group.
  if (pane.pid <= 1) return 'survived';
  await tmux.run(`set-option -w -t ${quote(pane.id)} remain-on-exit on`);
  const isGone = async (): Promise<boolean> => {
    const listing = await listPanes(tmux, name);
    if (listing.outcome !== 'listed') return listing.outcome === 'no-server';
    return !listing.panes.some(({ pid, dead }) => pid === pane.pid && !dead);
  };
  for (const [signal, waitMs] of Object.entries({ TERM: graceSeconds * 1000, KILL: KILL_WAIT_MS })) {
    await machine.run({ argv: ['sh', '-c', 'kill -s "$1" -- "-$2"', 'sh', signal, String(pane.pid)], timeoutMs: 5000 });
    const deadline = Date.now() + waitMs;
    do {
      if (await isGone()) return 'ended';
      await sleep(POLL_MS);
    } while (Date.now() < deadline);
  }
  return 'survived';
}

export interface Cleared {
  killed?: TmuxResult;
  /** The new name of a session that stays. */
  leftAs?: string;
}

/** Removes an ended agent's tmux session. One in which a person runs something loses only its name and the agent's pane. */
export async function clearSession(tmux: Tmux, { name, pane, panes }: Occupied): Promise<Cleared> {
  // A pane may have been opened while the agent was ending.
  const listing = await listPanes(tmux, name);
  const isInUse = (listing.outcome === 'listed' ? listing.panes : panes).some(({ epoch, dead }) => !epoch && !dead);
  if (!isInUse) return { killed: await killSession(tmux, pane) };
  const leftAs = leftName(name);
  const renamed = await setSessionAside(tmux, pane, name, leftAs);
  if (renamed.outcome !== 'ok') return { killed: renamed };
  if (pane.epoch) await tmux.run(ifUnchanged(pane, `kill-pane -t ${quote(pane.id)}`));
  return { leftAs };
}
