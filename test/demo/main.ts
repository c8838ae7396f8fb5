import { createInterface } from 'node:readline';
import { agentHarness } from '../support/agent/agent-log.ts';
import { CAN_CONFINE, WITHOUT_SANDBOX } from '../support/sandbox.ts';
import { createStack } from '../support/stack.ts';
import { heading, say } from './narrate.ts';
import { takeComments } from './take-comments.ts';
import { tour } from './tour.ts';

// Opened first: it takes Ctrl-C as a key, so no signal cuts a `the-loop start` or the clean-up short.
const terminal =
  process.stdin.isTTY && process.stdout.isTTY
    ? createInterface({ input: process.stdin, output: process.stdout, prompt: '' })
    : undefined;
const interruption = new Error('interrupted');
const interrupted = new Promise<never>((_, reject) => {
  const interrupt = () => reject(interruption);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, interrupt);
  process.stdout.on('error', interrupt);
  terminal?.on('SIGINT', interrupt).on('close', interrupt).on('error', interrupt);
});
interrupted.catch(() => {});

heading('the-loop demo');
say(`Real: the-loop, Redis, tmux${CAN_CONFINE ? ', git and the sandbox' : ' and git'}, all private to this run.`);
if (!CAN_CONFINE) say(`Left out: the sandbox. ${WITHOUT_SANDBOX}.`);
say('Stand-ins: GitHub is a local server, and the agent is a small script with no model.');

const stack = await createStack({
  config: ({ logDir }) => ({
    routing: { spawnWorkdir: undefined, harnesses: { scripted: agentHarness(logDir, { answer: true }) } },
  }),
});
let exitCode = 1;
try {
  const issue = await tour(stack, interrupted);
  exitCode = 0;
  if (terminal) await takeComments(stack, issue, terminal, interrupted);
  else heading('All four happened. On a terminal, the demo stays up for your own comments.');
} catch (error) {
  if (error !== interruption) {
    exitCode = 1;
    console.error('\nThe demo failed. KEEP_TEST_FOLDERS=1 keeps its logs.\n', error);
  }
} finally {
  await stack.close();
}
if (terminal) console.log('\nStopped and cleaned up.');
process.exit(exitCode);
