import { expect, onTestFinished, test } from 'vitest';
import { stringify } from 'yaml';
import { SPEC } from '../process/spec.ts';
import { CONFIG, specFiles } from '../process/walker.ts';
import { createOrigin } from '../support/git.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { until } from '../support/until.ts';
import { startAgentStack } from './support/real-agents.ts';

const SETTINGS = {
  autonomy: { sensitivePaths: ['auth/**'] },
  reviews: { critics: [{ name: 'second', harness: 'claude' }] },
};
const CLAIM = { run: 'the-loop graph complete' };
const push = (work: string) => ({ run: `${work} && git add --all && git commit -qm Work && git push -q` });

test.skipIf(!CAN_CONFINE)(
  'Claude Code walks every step in its sandbox, with another as its critic, and the pull request may be merged',
  async () => {
    const stack = await startAgentStack('claude', { harnessArgs: undefined });
    onTestFinished(stack.close);
    const { model } = stack;
    const files = { [CONFIG]: stringify(SETTINGS), ...specFiles(SPEC, 'drafts') };
    const repo = stack.github.createRepo('acme/walk', { cloneUrl: await createOrigin(stack.dir, { files }) });
    const issue = await stack.startIssue({}, repo);
    const told = (text: string) =>
      until(text, () => issue.posted().find(({ body }) => body.includes(text)), 120_000).catch((error) => {
        throw new Error(`${error.message}\n${model.requests.at(-1)?.news.slice(-1500)}`);
      });
    async function work(...steps) {
      await stack.settled(issue);
      await issue.comment(`Go on. ${model.script(...steps)}`);
    }
    const copy = (...names: string[]) =>
      push(`cp ${names.map((name) => `drafts/${name}`).join(' ')} docs/specs/issue-1`);

    await told('Which phases');
    await issue.comment('the-loop execute');
    await stack.told(issue, 'Next step: brainstorming');
    await work(CLAIM, copy('requirements.md'), CLAIM);
    await told('Waiting at `requirements-approval`');
    await issue.comment('Approved');
    await stack.told(issue, 'Next step: design');
    await work(copy('design.md', 'testing-plan.md'), CLAIM, CLAIM);
    await told('Waiting at `design-approval`');
    await issue.comment('LGTM');
    await stack.told(issue, 'Next step: tasks-breakdown');

    model.answer = 'NO FINDINGS';
    await work(
      ...[
        copy('tasks.md', 'execution-log.md'),
        CLAIM,
        push('mkdir auth && echo "check(token)" > auth/login.ts'),
        CLAIM,
        CLAIM,
      ],
      ...[
        { run: 'the-loop graph round' },
        CLAIM,
        { run: 'the-loop critic run second --prompt "Mind the token."' },
        CLAIM,
        CLAIM,
      ],
    );
    await told('needs a security sign-off');
    const asked = model.requests.find(({ news }) => news.includes('Review this change against its spec'));
    expect(asked.news).toMatch(/\+check\(token\).*Mind the token/);
    await issue.comment('Security sign-off');
    await stack.told(issue, 'Next step: evidence');
    await work(CLAIM, CLAIM, { tool: 'open_pr', input: { title: 'Check the token', body: 'It is checked.' } }, CLAIM);
    await told('Waiting at `human-approval`');

    const [pull] = repo.pulls;
    const status = () =>
      pull.pull.statuses.find(({ context, sha }) => context === 'the-loop/gate' && sha === pull.pull.sha);
    await until('the pending status', () => status()?.description === 'Waits for an approval at human-approval');
    await pull.review('APPROVED', '');
    await until('the success', () => status()?.state === 'success');
    await stack.told(issue, 'Nothing needs pushing');
    await pull.merge();
    await issue.close();
    await stack.logged('workspace.cleaned', { work_item: issue.ref });
    expect([status().state, stack.events('graph.blocked'), stack.events('graph.reopened')]).toEqual([
      'success',
      [],
      [],
    ]);
  },
  400_000,
);
