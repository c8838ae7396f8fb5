import { readFileSync, writeFileSync } from 'node:fs';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { newHost } from '../setup/new-host.ts';
import { hookedRouting } from '../support/agent/hooked-harness.ts';
import { LABEL } from '../support/stack.ts';

test("after init, polling alone starts an issue, and a fork's pull request with user settings only", async () => {
  const host = await newHost();
  const { stack, repo } = host;
  expect((await host.init()).exitCode).toBe(0);
  const config = parse(readFileSync(host.configFile, 'utf8'));
  const { harnesses } = hookedRouting(stack.logDir);
  // The agent and its hooks need more programs than this host has.
  Object.assign(harnesses.claude.env, { PATH: process.env.PATH });
  Object.assign(config.routing, { harnesses, tmux: { socket: stack.tmux.socket } });
  config.routing.sandbox = { ...config.routing.sandbox, writePaths: [stack.logDir] };
  writeFileSync(host.configFile, stringify(config));

  const issue = repo.openIssue({ labels: [LABEL] });
  const fork = repo.openPull({ labels: [LABEL], by: 'outsider', fromFork: true, branch: 'trunk' });
  const git = async (cwd, ...args) => (await execa('git', args, { cwd })).stdout;
  const identity = ['-c', 'user.name=outsider', '-c', 'user.email=outsider@example.com'];
  const sha = await git(host.origin, ...identity, 'commit-tree', '-p', 'trunk', '-m', 'Fork', 'trunk^{tree}');
  await git(host.origin, 'update-ref', `refs/pull/${fork.number}/head`, sha);
  for (const ticket of [issue, fork]) await ticket.comment('the-loop start');

  expect((await host.cli(['start'])).exitCode).toBe(0);
  for (const { ref } of [issue, fork]) await stack.received(ref, 'Something needs doing.');
  const [[own], [forked]] = [issue, fork].map(({ ref }) => stack.agents.starts(ref));
  const sessions = JSON.parse((await host.cli(['sessions', 'list', '--format', 'json'])).stdout);
  expect(await git(sessions.find(({ ref }) => ref === fork.ref).cwd, 'rev-parse', 'HEAD')).toBe(sha);
  expect([own, forked].map(({ argv }) => argv.join(' ').includes('--setting-sources user'))).toEqual([false, true]);

  await issue.comment('found on request');
  expect(await host.cli(['poll', '--once'])).toMatchObject({ exitCode: 0 });
  await stack.received(issue.ref, 'found on request');
});
