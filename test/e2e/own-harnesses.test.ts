import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createStack, type Stack } from '../support/stack.ts';
import { until } from '../support/until.ts';

// Reads lines, like the simplest agent anyone would write. With ONE-SHOT in its prompt it works for a while and leaves.
const AGENT = `heard="$PWD/heard-\${THE_LOOP_WORK_ITEM##*#}"
printf '%s\\n' "$2" >> "$heard"
case $2 in *ONE-SHOT*) for step in $(seq 40); do echo "step $step"; sleep 0.1; done; exit 0 ;; esac
echo ready
while IFS= read -r line; do printf '%s\\n' "$line" >> "$heard"; done`;

const TMUX_CONF = [
  'set -g base-index 1',
  'set -g pane-base-index 1',
  'set -g pane-border-status top',
  "set-hook -g after-new-session 'split-window -h cat ; select-window -t :9'",
];

let stack: Stack;
beforeAll(async () => {
  stack = await createStack();
  writeFileSync(join(stack.dir, 'agent.sh'), AGENT);
  writeFileSync(join(stack.home, '.tmux.conf'), TMUX_CONF.join('\n'));
  const script = { command: 'bash', args: [join(stack.dir, 'agent.sh'), '-i', '{prompt}'], readyPattern: 'ready' };
  stack.configure({ routing: { defaultHarness: 'script', harnesses: { script } } });
  await stack.start();
});
afterAll(() => stack.close());

function heard(issue) {
  const file = join(stack.workdir, `heard-${issue.number}`);
  return existsSync(file) ? readFileSync(file, 'utf8') : '';
}

test.concurrent('a shell script that reads lines gets all of a comment, as text, under an unusual tmux.conf', async () => {
  const issue = await stack.startIssue({ body: 'The task.' });
  await issue.comment(`${'語'.repeat(3000)}\n/clear\nlast line`);
  await until('the last line', () => heard(issue).includes('last line'));
  expect(heard(issue).match(/語/g)).toHaveLength(3000);
  expect(heard(issue)).toContain('\n\\/clear\n');
  expect(heard(issue).split('The task.')).toHaveLength(2);
  expect(await stack.session(issue.ref)).toMatchObject({ degraded: expect.stringContaining('reads lines') });
});

test.concurrent('a program that does its work and exits is not run again for the same prompt', async () => {
  const issue = await stack.startIssue({ body: 'ONE-SHOT' });
  await stack.logged('session.died', { work_item: issue.ref });
  expect(heard(issue).split('ONE-SHOT')).toHaveLength(2);
  expect(stack.events('dispatch.failed', { work_item: issue.ref })).toEqual([]);
});
