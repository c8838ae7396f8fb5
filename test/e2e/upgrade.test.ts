import { cpSync, readdirSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { afterAll, expect, test } from 'vitest';
import { VERSION } from '../../libs/runtime/version.ts';
import { startStack } from '../support/stack.ts';
import { until } from '../support/until.ts';

const polling = { enabled: true, intervalSeconds: 0.3, maxRetries: 2, sources: [{ repos: ['acme/shop'] }] };
const stack = await startStack({ config: { polling, webhooks: { ghWebhook: { enabled: false } } } });
afterAll(() => stack.close());

/** A copy of the build under another version. Returns its command. */
function release(version: string) {
  const dist = join(stack.dir, 'release', 'dist');
  cpSync('dist', dist, { recursive: true });
  cpSync('package.json', join(dist, '../package.json'));
  symlinkSync(realpathSync('node_modules'), join(dist, '../node_modules'));
  for (const name of readdirSync(dist).filter((each) => each.endsWith('.js'))) {
    const code = readFileSync(join(dist, name), 'utf8');
    writeFileSync(join(dist, name), code.replaceAll(`"${VERSION}"`, `"${version}"`));
  }
  return (verb) => execa(process.execPath, [join(dist, 'the-loop.js'), verb], { env: stack.env, extendEnv: false });
}

test('a polled comment is given up with one notice, and only another version sends it again, once', async () => {
  const [issue, paused] = await Promise.all([stack.startIssue(), stack.startIssue()]);
  await paused.comment('the-loop pause');
  await paused.comment('held words');
  const broken = join(stack.logDir, 'broken');
  writeFileSync(broken, '');
  await stack.tmux.run('kill-session', '-t', `=${(await stack.session(issue.ref)).tmuxTarget}`);
  const pull = stack.repo.openPull({ body: `Fixes #${issue.number}` });
  const { comment } = await pull.comment('private words');
  await stack.logged('poll.giveup_reported', { work_item: issue.ref });
  const retries = () => stack.events('dispatch.failed').map((line) => line.will_retry);
  expect(retries()).toEqual([true, false]);
  expect(pull.posted().map(({ body }) => [body.includes(comment.url), body.includes('private')])).toEqual([
    [true, false],
  ]);

  const upgraded = release('99.0.0');
  await upgraded('restart');
  await until('a fresh budget to be spent', () => retries().length === 4);
  expect(retries()).toEqual([true, false, true, false]);
  rmSync(broken);
  await upgraded('restart');
  await paused.comment('the-loop resume');
  await stack.received(paused.ref, 'held words');
  expect(stack.events('poll.rearmed')).toMatchObject([{ work_item: issue.ref, version: '99.0.0', comments: 1 }]);
  expect(paused.posted().filter(({ body }) => body.includes('gave up'))).toEqual([]);

  await stack.cli(['restart']);
  await stack.received(issue.ref, 'private words');
  expect(stack.agents.text(issue.ref).match(/Late: |private words/g)).toEqual(['Late: ', 'private words']);
  expect(stack.agents.text(issue.ref)).toContain(`written ${comment.createdAt}`);
}, 180_000);
