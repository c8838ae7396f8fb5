import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { withGitea } from '../gitea/scene.ts';
import { type Gitea, startGitea } from '../support/gitea/gitea.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { createStack, LABEL } from '../support/stack.ts';
import { startMockModel } from './support/mock-model.ts';
import { agentVariables, furnishHome } from './support/real-agents.ts';
import { STORY_FILES, tellStory } from './support/story.ts';

withGitea('on a real Gitea, and the config that init writes in a clone from it', () => {
  let gitea: Gitea;
  beforeAll(async () => {
    gitea = await startGitea({ behind: { path: '/git' } });
  });
  afterAll(() => gitea?.stop());
  const ours = (said: { author: string; body: string }[]) =>
    said.flatMap(({ author, body }) => (author === gitea.bot ? body : []));

  test.skipIf(!CAN_CONFINE).each(['webhook', 'poll'])(
    'Claude Code takes an issue to its merge by %s alone',
    async (way) => {
      const model = await startMockModel();
      const stack = await createStack({ env: { ...agentVariables(model.url), GH_TOKEN: undefined } });
      onTestFinished(() => stack.close().finally(model.close));
      furnishHome(stack.home, model.url);
      const repo = await gitea.createRepo(`acme/till-${way}`, { private: true, files: STORY_FILES, labels: [LABEL] });
      const path = `/repos/${repo.fullName}`;

      rmSync(stack.configFile);
      const clone = join(stack.dir, 'clone');
      await execa('git', ['init', clone]);
      await execa('git', ['remote', 'add', 'origin', repo.cloneUrl], { cwd: clone });
      const flags = ['--user', 'maintainer', '--agent', 'claude', '--port', new URL(stack.adminUrl).port];
      const options = { cwd: clone, env: { GITEA_TOKEN: gitea.token }, reject: true };
      const { stdout } = await stack.cli(['init', ...flags, ...(way === 'webhook' ? ['--webhook'] : [])], options);
      // So that the test is quick, has a port of its own, and ends its tmux server. No poll backs the webhook.
      const config = parse(readFileSync(stack.configFile, 'utf8'));
      Object.assign(config.polling, { intervalSeconds: 1, backstopSeconds: 0 });
      config.webhooks = { ...config.webhooks, ghWebhook: { port: Number(new URL(stack.webhookUrl).port) } };
      config.routing.tmux = { socket: stack.tmux.socket };
      writeFileSync(stack.configFile, stringify(config));
      await stack.start();
      if (way === 'webhook') {
        const secret = readFileSync(/its secret is in (.*)/.exec(stdout)[1], 'utf8').trim();
        await repo.addWebhook(stack.webhookUrl.replace('gh-', 'gitea-'), secret);
      }

      let issue: Awaited<ReturnType<typeof repo.openIssue>>;
      async function asStoryPull(pull) {
        const { head, body } = await pull.read();
        return {
          ...{ number: pull.number, branch: head.label, body, merge: pull.merge },
          review: (file, text) => pull.review('COMMENTED', '', [{ path: file, line: 1, body: text }]),
          inlineComments: async () =>
            ours((await pull.inlineComments()).map(({ user, body }) => ({ author: user.login, body }))),
          comments: async () => ours(await pull.comments()),
          failCheck: (name) => pull.status(name, 'failure'),
        };
      }
      await tellStory({
        model,
        async start(body) {
          issue = await repo.openIssue({ labels: [LABEL], body });
          await issue.comment('the-loop start');
          return { ...issue, comments: async () => ours(await issue.comments()) };
        },
        pulls: async () => Promise.all((await repo.pulls()).map(asStoryPull)),
        readFile: (branch, file) =>
          gitea.api('GET', `${path}/contents/${file}?ref=${branch}`).then(
            ({ content }) => atob(content),
            () => undefined,
          ),
        session: () => stack.session(issue.ref),
        hasCheckout: existsSync,
      });
      expect(stack.github.requests).toEqual([]);
    },
    300_000,
  );
});
