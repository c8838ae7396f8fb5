import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse, stringify } from 'yaml';
import { privateTmux } from '../../support/tmux.ts';
import type { Fault } from './fault.ts';

/** A second machine takes a session, and is lost with its agent and its disk. An operator then moves the session. */
export const loseRunner: Fault = {
  parts: ['new sessions', 'admin', 'Redis', 'code host'],
  isSlow: true,
  async inflict({ stack, traffic, random, logged, visit, wait, cleanUps }) {
    const machine = mkdtempSync(join(stack.dir, 'machine-'));
    const [name, tmux, configFile] = [
      basename(machine).toLowerCase(),
      privateTmux(machine),
      join(machine, 'config.yaml'),
    ];
    const config = parse(readFileSync(stack.configFile, 'utf8'));
    config.runner = { name };
    config.state.root = join(machine, 'state');
    config.routing.tmux.socket = tmux.socket;
    writeFileSync(configFile, stringify(config));
    const destroy = () => stack.services.kill('tmux-runner#lost').then(tmux.stop);
    cleanUps.push(destroy);
    await stack.services.start('tmux-runner#lost', { THE_LOOP_CLI_CONFIG: configFile });

    // It has the fewest sessions, so the next one is placed there.
    const issue = await visit();
    await issue.comment('the-loop start');
    await wait('the agent to start', () => logged.has(issue.ref));
    if ((await tmux.sessions()).length === 0) throw new Error(`${issue.ref} was not placed on ${name}`);
    const comments = () => Promise.all(Array.from({ length: 5 }, () => traffic.comment(issue)));
    const first = await traffic.comment(issue, 'webhook');
    await wait('a comment to reach it', () => traffic.missing([first]).length === 0);
    await comments();
    await sleep(random.next() * 60);
    await destroy();
    cleanUps.splice(cleanUps.indexOf(destroy), 1);
    rmSync(machine, { recursive: true, force: true, maxRetries: 5 });
    await comments();
    await wait('the runner to count as away', async () => {
      await sleep(400);
      return (await stack.api('/runners')).body.some((runner) => runner.name === name && runner.state === 'away');
    });

    async function move(): Promise<void> {
      let body: { exitCode: number };
      // Rightly refused while another fault has stalled that runner's tmux.
      await wait('a runner to be fit for the session', async () => {
        ({ body } = await stack.api('/sessions/move', { ref: issue.ref, force: true }));
        return !JSON.stringify(body).includes('no other runner can take it') || sleep(400, false);
      });
      if (body.exitCode !== 0) throw new Error(`the move failed: ${JSON.stringify(body)}`);
    }
    return () => Promise.all([move(), comments()]);
  },
};
