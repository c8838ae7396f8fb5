import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { withGitea } from '../gitea/scene.ts';
import { agentHarness, agentLog } from '../support/agent/agent-log.ts';
import { freePort } from '../support/free-port.ts';
import { inAgent } from '../support/git.ts';
import { startGitea } from '../support/gitea/gitea.ts';
import { LABEL } from '../support/stack.ts';
import { until } from '../support/until.ts';
import { createOperator } from './operator.ts';

withGitea('under compose', () => {
  test('a Gitea on a sub-path with a private CA gets a pull request, and its review comes back', async () => {
    const { home, clone, run, own, uid } = await createOperator();
    const format = '{{(index .IPAM.Config 0).Subnet}}';
    const { stdout: subnet } = await execa('docker', ['network', 'inspect', 'bridge', '--format', format]);
    const gitea = await startGitea({
      behind: { host: subnet.replace(/\d+\/\d+$/, '1'), path: '/git', certificatesIn: home },
    });
    onTestFinished(gitea.stop);
    const repo = await gitea.createRepo('acme/shop', { private: true, collaborators: { [gitea.bot]: 'admin' } });
    const logDir = join(home, 'agent-log');
    mkdirSync(logDir);
    await own();

    const flags = `--yes --webhook --repository ${repo.cloneUrl} --user maintainer --port ${await freePort()}`;
    await run(['make', 'compose-init', `ARGS=${flags}`], {
      env: { GITEA_TOKEN: gitea.token, NODE_EXTRA_CA_CERTS: gitea.front.caFile },
    });
    rmSync(gitea.front.caFile);
    const configFile = join(clone, '.the-loop/cli-config.yaml');
    const config = parse(readFileSync(configFile, 'utf8'));
    const { command, args } = agentHarness(logDir);
    const scripted = { command, args: args.with(0, join(home, 'agent/scripted-agent.mjs')), readyPattern: '^> ' };
    Object.assign(config.routing, {
      defaultHarness: 'scripted',
      harnesses: { scripted },
      sandbox: { writePaths: [logDir] },
    });
    writeFileSync(configFile, stringify(config));
    const { root } = config.state;
    const env = parseEnv(readFileSync(join(clone, '.env'), 'utf8'));
    onTestFinished(async () => {
      await run(['docker', 'compose', 'down', '--volumes', '--rmi', 'local']);
      await run([join(root, 'host/tmux-client/run'), '-S', config.routing.tmux.socket, 'kill-server'], {
        reject: false,
      });
      await execa('docker', ['rmi', env.COMPOSE_PROJECT_NAME, `the-loop-init-${uid}`], { reject: false });
      if (!process.env.KEEP_TEST_FOLDERS) rmSync(home, { recursive: true, force: true, maxRetries: 5 });
    }, 300_000);
    await run(['docker', 'compose', 'up', '-d', '--wait']);
    await repo.addWebhook(
      `http://127.0.0.1:${env.THE_LOOP_WEBHOOK_PORT}/gitea-webhook`,
      env.THE_LOOP_GITEA_WEBHOOK_SECRET,
    );

    const agents = agentLog(logDir);
    const issue = await repo.openIssue();
    const received = (text: string) => until(text, () => agents.text(issue.ref).includes(text), 120_000);
    await issue.label(LABEL);
    await issue.comment('the-loop start');
    await received(issue.ref);
    const work = 'echo one > work.txt && git add . && git commit -qm Work && the-loop pr --title Work --body Done';
    expect(await inAgent({ agents }, issue, work)).toMatch(/^0: /);
    const [pull] = await repo.pulls();
    await pull.review('COMMENTED', 'a question', [{ path: 'work.txt', line: 1, body: 'why one?' }]);
    await received('why one?');

    const { stdout } = await run([join(root, 'run/bin/the-loop'), 'doctor', '--format', 'json'], { reject: false });
    const checks = JSON.parse(stdout).checks.filter(({ check }) => check.includes('gitea'));
    expect(checks.filter(({ status }) => status !== 'ok')).toEqual([]);
    expect(checks).toContainEqual(
      expect.objectContaining({ detail: expect.stringContaining('a test from Gitea arrived') }),
    );
  }, 900_000);
});
