import { randomBytes } from 'node:crypto';
import type { TmuxResult } from './control-client.ts';
import type { Pane } from './panes.ts';
import { equals, quote } from './quote.ts';
import type { Tmux } from './tmux.ts';

export interface Marks {
  owner: string;
  epoch: string;
  seq: number;
  batch: string;
  tokenHash: string;
}

export interface NewSession {
  name: string;
  marks: Marks;
  argv: readonly string[];
  env: Readonly<Record<string, string>>;
}

function markCommands(target: string, { owner, epoch, seq, batch, tokenHash }: Marks): string[] {
  const onPane = { '@epoch': epoch, '@seq': seq, '@batch': batch, '@enters': 1, '@token': tokenHash };
  return [
    `set-option -t ${target} @owner ${quote(owner)}`,
    `set-option -t ${target} destroy-unattached off`,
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

/** Frees a session's name without ending what a person still runs in it. */
export function setSessionAside(tmux: Tmux, pane: Pane, name: string): Promise<TmuxResult> {
  const newName = `left-${randomBytes(2).toString('hex')}-${name}`;
  const to = `-t ${quote(pane.id)}`;
  return tmux.run(ifUnchanged(pane, `set-option -u ${to} @owner ; rename-session ${to} ${quote(newName)}`));
}

/** What it takes to resume the pane's agent, should Redis be lost. */
export function markConversation(tmux: Tmux, pane: Pane, harness: string, conversationId: string): Promise<TmuxResult> {
  const set = `set-option -p -t ${quote(pane.id)}`;
  return tmux.run(`${set} @harness ${quote(harness)} ; ${set} @conversation ${quote(conversationId)}`);
}
