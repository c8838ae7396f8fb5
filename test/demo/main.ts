import { hookedRouting } from '../support/agent/hooked-harness.ts';
import { CAN_CONFINE, WITHOUT_SANDBOX } from '../support/sandbox.ts';
import { createStack } from '../support/stack.ts';
import { interrupted, interruption, terminal } from './interruption.ts';
import { heading, say } from './narrate.ts';
import { takeComments } from './take-comments.ts';
import { tour } from './tour.ts';

heading('the-loop demo');
say(`Real: the-loop, Redis, tmux${CAN_CONFINE ? ', git and the sandbox' : ' and git'}, all private to this run.`);
if (!CAN_CONFINE) say(`Left out: the sandbox. ${WITHOUT_SANDBOX}.`);
say(
  'Stand-ins: GitHub is a local server, and in place of Claude Code runs a small script with its hooks and no model.',
);

const stack = await createStack({
  config: ({ logDir }) => ({
    routing: {
      ...hookedRouting(logDir, { AGENT_SHOWS_PROMPTS: '1' }),
      spawnWorkdir: undefined,
      progress: { enabled: true },
    },
  }),
});
let exitCode = 1;
try {
  const repo = await tour(stack, interrupted);
  exitCode = 0;
  if (terminal) await takeComments(stack, repo, terminal, interrupted);
  else heading('All five happened. On a terminal, the demo stays up for your own comments.');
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
