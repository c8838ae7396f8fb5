import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { createOrigin, readFromOrigin } from '../support/git.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { createStack, LABEL } from '../support/stack.ts';
import { startMockModel } from './support/mock-model.ts';
import { agentVariables, furnishHome } from './support/real-agents.ts';
import { asStoryPull, STORY_FILES, tellStory } from './support/story.ts';

test.skipIf(!CAN_CONFINE).each(['claude', 'codex'])(
  'on the config that init writes, %s takes an issue to its merge with nobody attached',
  async (harness) => {
    const model = await startMockModel();
    const stack = await createStack({ env: { ...agentVariables(model.url), THE_LOOP_GH_WEBHOOK_SECRET: undefined } });
    onTestFinished(() => stack.close().finally(model.close));
    furnishHome(stack.home, model.url);
    const origin = await createOrigin(stack.dir, { files: STORY_FILES });
    const repo = stack.github.createRepo('acme/till', { cloneUrl: origin });

    rmSync(stack.configFile);
    const where = ['--api-url', stack.github.url, '--port', new URL(stack.adminUrl).port, '--no-create-label'];
    await stack.cli(['init', '--repository', 'acme/till', '--user', 'maintainer', '--agent', harness, ...where], {
      reject: true,
    });
    // Only so that the test is quick, and ends its tmux server.
    const config = parse(readFileSync(stack.configFile, 'utf8'));
    config.polling.intervalSeconds = 1;
    config.routing.tmux = { socket: stack.tmux.socket };
    writeFileSync(stack.configFile, stringify(config));
    await stack.start();

    let issue: ReturnType<typeof repo.openIssue>;
    await tellStory({
      model,
      async start(body) {
        issue = repo.openIssue({ labels: [LABEL], body });
        await issue.comment('the-loop start');
        return { ...issue, comments: () => issue.posted().map(({ body }) => body) };
      },
      pulls: () => repo.pulls.map((pull) => asStoryPull(pull, issue)),
      readFile: (branch, path) => readFromOrigin(origin, branch, path),
      session: () => stack.session(issue.ref),
      hasCheckout: existsSync,
    });
  },
  240_000,
);
