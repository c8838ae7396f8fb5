import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { stringify } from 'yaml';
import { createOrigin, inAgent } from '../support/git.ts';
import { until } from '../support/until.ts';
import { SPEC } from './spec.ts';

export const CONFIG = '.the-loop/harness-config.yaml';
/** Not the account that the-loop posts with, which cannot approve where there is no sandbox. */
export const REVIEWER = { by: 'reviewer' };
export const WALKING = {
  routing: { spawnWorkdir: undefined, authorizedUsers: ['maintainer', 'reviewer', 'second'] },
  integrations: { github: { limits: { createdPerMinute: 0 } } },
};
export const specFiles = (files: Record<string, string> = SPEC, folder = 'docs/specs/issue-1') =>
  Object.fromEntries(Object.entries(files).map(([name, text]) => [`${folder}/${name}`, text]));

/** An issue of a new repository, at the checklist. The test does its agent's work, in its checkout. */
export async function walker(stack, name: string, settings: object = {}, files: Record<string, string> = {}) {
  const origin = await createOrigin(stack.dir, { files: { [CONFIG]: stringify(settings), ...files } });
  const repo = stack.github.createRepo(`acme/${name}`, { cloneUrl: origin });
  const issue = await stack.startIssue({}, repo);
  const { ref } = issue;
  const { cwd } = await stack.session(ref);
  const git = async (...args: string[]) => (await execa('git', args, { cwd, env: { HOME: stack.home } })).stdout;
  const told = (text: string, times = 1, place = issue) =>
    until(`"${text}" on ${place.ref}`, () => place.posted().filter(({ body }) => body.includes(text))[times - 1]);
  const state = async () => (await stack.api(`/graph/status?ref=${encodeURIComponent(ref)}`)).body.state;
  const item = {
    ...{ repo, issue, ref, cwd, git, told, state },
    checklist: await told('Which phases'),
    branch: await git('branch', '--show-current'),
    pull: undefined,
    async where() {
      const { node, parked } = await state();
      return `${node} ${parked?.reason ?? ''}`.trim();
    },
    at: (wanted: string) =>
      until(wanted, async () => {
        const now = await item.where();
        if (now !== wanted) throw new Error(`it is at ${now}`);
        return true;
      }),
    async choose(...skipped: string[]) {
      await issue.comment(['the-loop execute', ...skipped.map((id) => `- [ ] ${id}`)].join('\n'), REVIEWER);
      await told('chose the phases');
    },
    write(written: Record<string, string>) {
      for (const [path, text] of Object.entries(written)) {
        mkdirSync(dirname(join(cwd, path)), { recursive: true });
        writeFileSync(join(cwd, path), text);
      }
    },
    async push(written: Record<string, string> = {}, options = {}) {
      item.write(written);
      await git('add', '--all');
      await git('commit', '--allow-empty', '-m', 'Work');
      await git('push', '--force', 'origin', 'HEAD');
      await item.pull?.push(options);
      return git('rev-parse', 'HEAD');
    },
    async openPull() {
      item.pull = repo.openPull({ branch: item.branch, closes: [`acme/${name}#1`], body: 'Closes #1' });
      await item.pull.announce();
      await stack.logged('session.pr_linked', { work_item: ref });
      return item.pull;
    },
    claim: async () => (await stack.api('/graph/complete', { ref })).body,
    /** Claims until something stops the agent. */
    async work() {
      while ((await item.claim()).status === 'pass');
      return item.where();
    },
    run: (script: string) => inAgent(stack, issue, script),
    /** Waits for the gate's status on the pull request's head. */
    status: (wanted: RegExp) =>
      until(`the status ${wanted}`, () => {
        const { statuses, sha } = item.pull.pull;
        const own = statuses.find((each) => each.context === 'the-loop/gate' && each.sha === sha);
        if (!wanted.test(`${own?.state}: ${own?.description}`))
          throw new Error(`it is ${own?.state}: ${own?.description}`);
        return true;
      }),
  };
  return item;
}
