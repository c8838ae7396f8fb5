import { mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { ADMIN_TOKEN, createStack, LABEL } from '../support/stack.ts';

const sources = {
  async 'a tarball'(clone, dir) {
    await execa('npm', ['pack', '--pack-destination', dir], { cwd: clone });
    return [
      join(
        dir,
        readdirSync(dir).find((name) => name.endsWith('.tgz')),
      ),
    ];
  },
  'a git URL': async (clone) => ['--install-links', `git+file://${clone}`],
};

test.each(Object.keys(sources))('installed from %s, the-loop briefs an agent and serves its pages', async (source) => {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), 'loop-install-')));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
  const [clone, prefix] = [join(dir, 'clone'), join(dir, 'prefix')];
  await execa('git', ['clone', '--quiet', '.', clone]);
  await execa('npm', ['install', '--global', '--prefix', prefix, ...(await sources[source](clone, dir))], { cwd: dir });
  rmSync(clone, { recursive: true });

  const stack = await createStack();
  const installed = (verb) =>
    execa(join(prefix, 'bin/the-loop'), [verb], { cwd: dir, env: stack.env, extendEnv: false });
  onTestFinished(async () => {
    await installed('stop').finally(stack.close);
  });
  await installed('start');
  const issue = stack.repo.openIssue({ labels: [LABEL] });
  await issue.comment('the-loop start');
  await stack.received(issue.ref, 'the-loop comment');
  for (const path of ['/', '/queues']) {
    const page = await fetch(stack.adminUrl + path, { headers: { authorization: `Bearer ${ADMIN_TOKEN}` } });
    expect([page.status, await page.text()]).toEqual([200, expect.stringMatching(/<html/i)]);
  }
});
