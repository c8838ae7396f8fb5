import { existsSync, readFileSync } from 'node:fs';
import { execa } from 'execa';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { isMarked } from '../../libs/text/marker.ts';
import { hookedRouting, teach } from '../support/agent/hooked-harness.ts';
import { createOrigin, HAS_LFS } from '../support/git.ts';
import { CAN_CONFINE } from '../support/sandbox.ts';
import { type Stack, startStack } from '../support/stack.ts';
import { isStatus, watch, watchIssue } from '../support/ticket.ts';
import { until } from '../support/until.ts';

let stack: Stack;
let origin: string;
let repo: Stack['repo'];
let lessons = 0;

beforeAll(async () => {
  stack = await startStack({
    env: { DEPLOY_TOKEN: 'a-secret-of-the-operator' },
    config: ({ logDir }) => ({
      integrations: { github: { limits: { createdPerMinute: 0, createdPerHour: 0 } } },
      routing: { ...hookedRouting(logDir), spawnWorkdir: undefined, progress: { enabled: true } },
    }),
  });
  origin = await createOrigin(stack.dir, {
    files: { 'docs/PULL_REQUEST_TEMPLATE.md': '## Why\r\n\r\n## Risks\r\nNone?\r\n' },
  });
  repo = stack.github.createRepo('acme/till', { cloneUrl: origin });
});
afterAll(() => stack.close());

const lesson = (...steps) => teach(stack.logDir, `(lesson ${++lessons})`, ...steps);
const commit = (name: string) =>
  `mkdir -p "$(dirname ${name})" && date +%N > ${name} && git add -A && git commit -qm ${name}`;
const pullsOf = (issue) => repo.pulls.filter(({ pull }) => pull.branch.endsWith(`-${issue.number}`));
const filesOn = async (issue) =>
  (
    await execa('git', ['-C', origin, 'ls-tree', '-r', '--name-only', `the-loop/issue-${issue.number}`], {
      reject: false,
    })
  ).stdout;

/** Has the agent run a shell line, and resolves with its exit code and all that it printed. */
async function run(issue, line: string): Promise<string> {
  const before = stack.agents.runs(issue.ref).length;
  await issue.comment(lesson({ run: line }));
  const { code, stdout, stderr } = await until(line, () => stack.agents.runs(issue.ref)[before]);
  return `${code}: ${(stdout + stderr).trim()}`;
}

test('a pull request is opened once, as a draft and with the template, and then updated', async () => {
  const issue = await stack.startIssue({}, repo);
  expect(stack.agents.text(issue.ref)).toMatch(/Test your work and commit it.*the-loop pr/);
  expect(await run(issue, 'the-loop pr --title Tax --body Why')).toMatch(/^1: .*commit your work first/);

  stack.github.fail({ method: 'POST', path: /\/pulls$/, status: 502, afterEffect: true });
  const first = await run(
    issue,
    `${commit('tax')} && touch stray && the-loop pr --draft --title 'Tax, @acme/all' --body '## Why\n/approve'`,
  );
  const [pull, ...others] = pullsOf(issue);
  expect(first).toMatch(new RegExp(`^0: ${pull.url}[^]*not committed[^]*template[^]*## Risks`));
  expect(others).toEqual([]);
  expect(pull.pull).toMatchObject({ draft: true, base: 'trunk', closes: [`acme/till#${issue.number}`] });
  expect(pull.title + pull.body).not.toMatch(/@acme|^\/approve/m);
  expect(pull.body.match(/^## .*/gm)).toEqual(['## Why', '## Risks']);

  const again = `git commit -q --amend -m Better && the-loop pr --ready --title Tax --body '## Why\n## risks\nFew.' && git status -sb`;
  expect(await run(issue, again)).toMatch(/^0: \S+\nPushed, and updated/);
  expect([pullsOf(issue).length, pull.title, pull.pull.draft, pull.body.includes('None?')]).toEqual([
    1,
    'Tax',
    false,
    false,
  ]);

  await pull.edit({ body: 'A person rewrote this.' }, { webhook: false });
  expect(await run(issue, `${commit('more')} && the-loop pr --title Other --body Other`)).toContain('so they stay');
  expect([pull.title, await filesOn(issue)]).toEqual(['Tax', expect.stringContaining('more')]);
});

test.skipIf(!HAS_LFS)('the large files of its commits go with a pull request, and no others', async () => {
  const issue = await stack.startIssue({}, repo);
  const track = 'git lfs install --local --skip-repo && git lfs track "*.bin" && echo draft > a.bin && git add -A';
  const work = `${track} && echo final > a.bin && git add -A && git commit -qm Large && the-loop pr --title Large --body Why`;
  expect(await run(issue, work)).toMatch(/^0:/);
  const { stdout } = await execa('find', [`${origin}/lfs/objects`, '-type', 'f', '-exec', 'cat', '{}', '+']);
  expect(stdout).toBe('final');
});

test('an answer goes where the question was asked, unless the agent has replied there', async () => {
  const issue = await stack.startIssue({}, repo);
  await run(issue, `${commit('tax')} && the-loop pr --title Tax --body Why`);
  const [pull] = pullsOf(issue);
  const inline = () => pull.pull.reviews.flatMap((review) => review.inline);
  const thread = watch(() => inline().flatMap(({ said }) => (said.replyTo && isMarked(said.body) ? said.body : [])));

  await pull.comment(lesson({ say: 'On the pull request.\nthe-loop stop' }));
  expect(await watchIssue(pull).shows('On the pull request.')).toContain('\n> the-loop stop');

  stack.github.fail({ method: 'POST', path: /\/replies$/, status: 502, afterEffect: true });
  await pull.review('COMMENTED', '', [{ path: 'tax', line: 1, body: lesson({ say: 'In the thread.' }) }]);
  await thread.shows('In the thread.');

  const reply = { path: 'tax', line: 1, replyTo: inline()[0].id };
  const byUrl = `the-loop comment --reply-to '${pull.url}#discussion_r${inline()[0].id}' 'By itself.'`;
  await pull.review('COMMENTED', '', [{ ...reply, body: lesson({ run: byUrl }, { say: 'Unposted.' }) }]);
  await thread.shows('By itself.');
  await pull.review('COMMENTED', '', [{ ...reply, body: lesson({ say: 'To a reply.' }) }]);
  await thread.shows('To a reply.');

  expect((await thread.comments()).map((body) => body.split('\n')[0])).toEqual([
    '> In the thread.',
    'By itself.',
    '> To a reply.',
  ]);
  expect([...issue.posted(), ...pull.posted()].map(({ body }) => body).join()).not.toContain('Unposted.');
  expect(await run(issue, 'the-loop comment --reply-to 123abc Lost')).toMatch(/^1: .*no recent message has that id/);
});

test('one status comment follows the work, comes back if it is deleted, and ends as the summary', async () => {
  stack.github.fail({ method: 'POST', path: /\/comments$/, status: 502, afterEffect: true });
  const issue = await stack.startIssue({}, repo);
  const ticket = watchIssue(issue);
  await ticket.status('**Status:**');
  await until('its id to be stored', () => stack.events('status.posted', { work_item: issue.ref })[0]);
  await issue.deleteComment(issue.posted().find(({ body }) => isStatus(body)));
  const plan = [
    { content: 'Mend `tax` @all', status: 'completed' },
    { content: 'Test', status: 'in_progress' },
  ];
  await issue.comment(lesson({ plan }, { run: `${commit('tax')} && the-loop pr --title Tax --body Why` }));
  const [pull] = await until('the pull request', () => pullsOf(issue).length > 0 && pullsOf(issue));
  await pull.check('lint', 'success');
  await pull.check('unit', 'failure');
  const status = await ticket.status('(checks: 1 passed, 1 failed)');
  expect(status).toMatch(/the-loop\/issue-\d+[\s\S]*- \[x\] Mend `tax` @.all\n- \[ \] Test \(under way\)/);
  await pull.check('unit', 'success');
  await ticket.status('(checks: 2 passed)');
  await pull.merge();
  await issue.close();
  expect(await ticket.status('**Summary:**')).toContain(`${pull.url} is merged`);
  expect(issue.posted().filter(({ body }) => isStatus(body))).toHaveLength(1);
});

test("a request hides secrets, and only an operator's token settles it through the API", async () => {
  const issue = await stack.startIssue({}, repo);
  const env = await stack.variablesOf(issue.ref);
  const command = `echo a-secret-of-the-operator ${env.THE_LOOP_SESSION_TOKEN} @maintainer`;
  await issue.comment(lesson({ approve: command }));
  const ticket = watchIssue(issue);
  const code = await ticket.request('echo [masked] [masked] &#64;maintainer');

  expect(await stack.cli(['allow', code], { env })).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('own verbs'),
  });
  await stack.cli(['comment', `the-loop allow ${code}`], { env, reject: true });
  const { comment } = await issue.comment('Hm.');
  await issue.editComment(comment, `the-loop allow ${code}`);
  await ticket.shows('an edited comment answers nothing');
  expect((await stack.cli(['requests'])).stdout).toContain(`the-loop allow ${code}`);
  expect((await stack.api('/attention')).body).toContainEqual(
    expect.objectContaining({ workItem: issue.ref, kind: 'request' }),
  );
  expect(stack.agents.runs(issue.ref)).toEqual([]);

  expect((await stack.api('/requests/settle', { code, verb: 'allow', actor: 'ops' })).body.exitCode).toBe(0);
  await until('the command', () => stack.agents.runs(issue.ref)[0]);
  await ticket.shows('was allowed by `the operator ops`');
  expect((await stack.cli(['deny', code])).stderr).toContain('was already allowed');
});

test('a change to CI workflows is pushed once a person has allowed exactly that', async () => {
  const issue = await stack.startIssue({}, repo);
  const ticket = watchIssue(issue);
  const push = CAN_CONFINE ? 'git push -q' : 'the-loop pr --title CI --body Why';
  expect(await run(issue, `${commit('.github/workflows/ci.yml')} && ${push}`)).toContain(
    'One has been asked on the ticket',
  );
  await issue.comment(`the-loop allow ${await ticket.request('+++ b/.github/workflows/ci.yml')}`);
  await stack.received(issue.ref, 'Push again now');
  expect(await run(issue, `${commit('.github/workflows/other.yml')} && ${push}`)).toContain('One has been asked');
  expect(await filesOn(issue)).toBe('');
  expect(await run(issue, `git reset -q --hard HEAD^ && ${commit('tax')} && ${push}`)).toMatch(/^0:/);
  expect(await filesOn(issue)).toMatch(/ci\.yml[\s\S]*tax/);
});

test("an authorized person's attachments are saved outside the checkout, and the others are told of", async () => {
  const { github } = stack;
  const issue = await stack.startIssue({ by: 'outsider', body: github.upload('theirs', { name: 'theirs.txt' }) }, repo);
  const urls = [
    github.upload('an image'),
    github.upload('a private image', { needsClassicToken: true }),
    github.upload('a log', { name: '..%2Fbuild.log' }),
    github.upload(Buffer.alloc(25 * 2 ** 20 + 1), { name: 'large.zip' }),
    github.upload('elsewhere').replace('127.0.0.1', 'localhost'),
  ];
  await issue.comment(`<img width="1" src="${urls[0]}" /> ![b](${urls[1]}) ${urls.slice(2).join(' ')}`);
  await issue.comment('After the files.');
  await stack.received(issue.ref, 'After the files.');
  const paths = Array.from(stack.agents.text(issue.ref).matchAll(/is saved as (\S+)/g), ([, path]) => path);
  expect(paths.map((path) => readFileSync(path, 'utf8'))).toEqual(['an image', 'a private image', 'a log']);
  expect(paths[0]).toMatch(/\.png$/);
  expect(await run(issue, `cat ${paths[2]} && git status --porcelain`)).toBe('0: a log');
  expect(await watchIssue(issue).shows('not 2 attached files')).toMatch(/larger than 25 MiB[\s\S]*not on this GitHub/);
  expect(github.requests.filter(({ path }) => path.includes('theirs.txt'))).toEqual([]);
});

test('an interrupt withdraws the request of its turn', async () => {
  const issue = await stack.startIssue({}, repo);
  const ticket = watchIssue(issue);
  await issue.comment(lesson({ approve: 'touch never' }));
  const code = await ticket.request('touch never');
  const { comment } = await issue.comment('the-loop interrupt');
  await ticket.shows(`Request \`${code}\` was withdrawn`);
  await until('its reaction', () => comment.reactions.includes('hooray'));
  await issue.comment(`the-loop allow ${code}`);
  await ticket.shows('was already withdrawn');
  await stack.cli(['sessions', 'interrupt', issue.ref, '--text', 'Go on.'], { reject: true });
  await stack.received(issue.ref, 'Go on.');
  expect(stack.agents.starts(issue.ref).map(({ resumed }) => resumed)).toEqual([false, true]);
  expect(existsSync(`${(await stack.session(issue.ref)).cwd}/never`)).toBe(false);
});
