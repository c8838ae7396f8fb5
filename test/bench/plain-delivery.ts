import { execFileSync } from 'node:child_process';
import type { Stack } from '../support/stack.ts';
import { now } from './figures.ts';

/** The baseline: six tmux processes for each message, one message at a time, with no HTTP and no disk. Milliseconds each. */
export function plainDeliveries(stack: Stack, sessionName: string, count: number) {
  const tmux = (args: string[], input = '') => execFileSync('tmux', ['-S', stack.tmux.socket, ...args], { input });
  const target = `=${sessionName}:`;
  return Array.from({ length: count }, (_, index) => {
    const start = now();
    tmux(['has-session', '-t', `=${sessionName}`]);
    tmux(['list-panes', '-t', target, '-F', '#{pane_dead}']);
    tmux(['load-buffer', '-b', 'text', '-'], `plain ${index}`);
    tmux(['paste-buffer', '-p', '-d', '-b', 'text', '-t', target]);
    tmux(['load-buffer', '-b', 'enter', '-'], '\r');
    tmux(['paste-buffer', '-d', '-b', 'enter', '-t', target]);
    return now() - start;
  });
}
