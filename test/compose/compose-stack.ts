import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { execa } from 'execa';
import { DockerComposeEnvironment, Wait } from 'testcontainers';
import { parse, stringify } from 'yaml';
import { agentHarness, agentLog } from '../support/agent/agent-log.ts';
import { freePort } from '../support/free-port.ts';
import { createOrigin } from '../support/git.ts';
import { startGitHub } from '../support/github/stand-in.ts';
import { LABEL } from '../support/stack.ts';
import { until } from '../support/until.ts';

/** Sets the stack up as docs/deployment.md says, against the GitHub stand-in. Not yet started. */
export async function setUpCompose(operator) {
  const { home, clone, run } = operator;
  const github = await startGitHub();
  const relay = await relayForContainers(github.url);
  const repo = github.createRepo('acme/shop', { cloneUrl: await createOrigin(home) });
  const logDir = join(home, 'agent-log');
  mkdirSync(logDir);
  await operator.own();
  const flags = `--yes --no-create-label --webhook --repository acme/shop --agent claude --api-url ${relay.url}`;
  await run(['make', 'compose-init', `ARGS=${flags} --port ${await freePort()}`], { env: { GH_TOKEN: github.token } });

  const configFile = join(clone, '.the-loop/cli-config.yaml');
  const config = parse(readFileSync(configFile, 'utf8'));
  const { command, args, resumeArgs } = agentHarness(logDir);
  const moved = ([, ...rest]) => [join(home, 'agent/scripted-agent.mjs'), ...rest];
  const scripted = { command, args: moved(args), resumeArgs: moved(resumeArgs), readyPattern: '^> ' };
  Object.assign(config.routing, { defaultHarness: 'scripted', harnesses: { scripted }, retryDelaySeconds: 0.1 });
  config.routing.workspace = { setup: [`id -u > ${logDir}/set-up-by`] };
  config.routing.sandbox = { ...config.routing.sandbox, writePaths: [logDir] };
  writeFileSync(configFile, stringify(config));

  const env = parseEnv(readFileSync(join(clone, '.env'), 'utf8'));
  github.sendWebhooksTo(`http://127.0.0.1:${env.THE_LOOP_WEBHOOK_PORT}/gh-webhook`, env.THE_LOOP_GH_WEBHOOK_SECRET);
  const root = config.state.root;
  const agents = agentLog(logDir);
  const compose = (...args) => run(['docker', 'compose', ...args]);
  const tmux = (...args) => run([join(root, 'host/tmux-client/run'), '-S', config.routing.tmux.socket, ...args]);
  const received = (issue, text) =>
    until(`${issue.ref} to get "${text}"`, () => agents.text(issue.ref).includes(text), 120_000);

  async function say(issue, text) {
    const { delivery } = await issue.comment(text, { webhook: false });
    await github.deliver(delivery, { untilAccepted: true });
  }

  return {
    ...{ github, repo, env, root, logDir, agents, compose, tmux, say, received },
    cli: (...args) => run([join(root, 'run/bin/the-loop'), ...args]),
    inspect: async (service) =>
      JSON.parse((await execa('docker', ['inspect', `${env.COMPOSE_PROJECT_NAME}-${service}-1`])).stdout)[0],

    up: () =>
      new DockerComposeEnvironment(clone, 'docker-compose.yml')
        .withProjectName(env.COMPOSE_PROJECT_NAME)
        .withEnvironment(env)
        .withDefaultWaitStrategy(Wait.forHealthCheck())
        .withStartupTimeout(240_000)
        .up(),

    async startIssue() {
      const issue = repo.openIssue({ labels: [LABEL] });
      await say(issue, 'the-loop start');
      await received(issue, issue.ref);
      await until('the announcement', () => issue.posted().some(({ body }) => body.includes('attach -t')));
      return issue;
    },

    async close() {
      await compose('down', '--volumes', '--rmi', 'local');
      await tmux('kill-server').catch(() => {});
      await execa('docker', ['rmi', env.COMPOSE_PROJECT_NAME, `the-loop-init-${operator.uid}`], { reject: false });
      relay.close();
      await github.close();
      if (!process.env.KEEP_TEST_FOLDERS) rmSync(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

/** Containers cannot reach the host's loopback, so the stand-in is also served on the engine's own bridge. */
async function relayForContainers(url: string) {
  const format = '{{(index .IPAM.Config 0).Subnet}}';
  const { stdout: subnet } = await execa('docker', ['network', 'inspect', 'bridge', '--format', format]);
  const gateway = subnet.replace(/\d+\/\d+$/, '1');
  const server = createServer((client) => {
    const upstream = connect(Number(new URL(url).port), '127.0.0.1');
    client.on('error', () => upstream.destroy()).pipe(upstream);
    upstream.on('error', () => client.destroy()).pipe(client);
  });
  await once(server.listen(0, gateway), 'listening');
  return { url: `http://${gateway}:${server.address().port}`, close: () => server.close() };
}
