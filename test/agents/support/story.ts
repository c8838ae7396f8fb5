import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished } from 'vitest';
import { isStatus, watch } from '../../support/ticket.ts';
import { until } from '../../support/until.ts';

/** Of the repository in which the story is told. */
export const STORY_FILES = {
  'total.sh': 'echo 12\n',
  '.github/pull_request_template.md': '## Summary\n\n<!-- What changes? -->\n\n## Checklist\n\n- [ ] Tested\n',
};

/** What a person can see and do on a code host. */
export interface Stage {
  model;
  /** Opens a labelled issue, and comments the start command. */
  start(
    body: string,
  ): Promise<{ number: number; comment(body: string): Promise<unknown>; comments(): Promise<string[]> | string[] }>;
  pulls(): Promise<StoryPull[]> | StoryPull[];
  /** A file as the remote's branch has it. */
  readFile(branch: string, path: string): Promise<string | undefined>;
  /** The work item's session, as `sessions list` has it. */
  session(): Promise<{ status: string; state: string; cwd: string }>;
  /** Whether the session's checkout is still there. */
  hasCheckout(path: string): boolean;
}

export interface StoryPull {
  number: number;
  branch: string;
  body: string;
  /** A review with one comment on the first line of that file. */
  review(path: string, body: string): Promise<unknown>;
  inlineComments(): Promise<string[]> | string[];
  comments(): Promise<string[]> | string[];
  failCheck(name: string): Promise<unknown>;
  /** With all that follows from it, such as the issue's close. */
  merge(): Promise<unknown>;
}

async function startService() {
  const server = createServer((_request, response) => response.end('rates: 7 and 19'));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** From the start command to the merge, with nobody attached and no approval for ordinary work. */
export async function tellStory({ model, start, pulls, readFile, session, hasCheckout }: Stage): Promise<void> {
  const told = (text: string) =>
    until(`the model to get "${text}"`, () => model.timesTold(text)).catch((error) => {
      throw new Error(`${error.message}\n${model.requests.at(-1)?.news.slice(-1500)}`);
    });
  const commit = (line: string) => ({ run: `echo '${line}' > total.sh && sh total.sh && git commit -qam '${line}'` });
  const openPull = { tool: 'open_pr', input: { title: 'Add tax once', body: '## Summary\n\nTax was added twice.' } };

  const fix = [
    { plan: 'Mend the total' },
    commit('echo 10'),
    openPull,
    openPull,
    { say: 'It is up for review, @maintainer.' },
  ];
  const issue = await start(`The total is wrong. ${model.script(...fix)}`);
  const ticket = watch(issue.comments);
  expect(await ticket.shows('It is up for review')).not.toContain('@maintainer');
  const [pull, ...others] = await pulls();
  expect(others).toEqual([]);
  expect(pull.body).toMatch(new RegExp(`^Closes #${issue.number}\\n[^]*Tax was added twice[^]*## Checklist`));
  expect(await readFile(pull.branch, 'total.sh')).toContain('echo 10');
  await ticket.status(
    new RegExp(`is idle[^]*${pull.branch}[^]*/${pull.number}\\b[^]*tokens[^]*- \\[ \\] Mend the total`),
  );

  await pull.review('total.sh', `Why ten? ${model.script({ say: 'Eight, and two of tax.' })}`);
  await watch(pull.inlineComments).shows('Eight, and two of tax.');

  await pull.failCheck(
    `rounding ${model.script(commit('echo 10.00'), { run: 'git push -q' }, { say: 'Rounded now.' })}`,
  );
  await watch(pull.comments).shows('Rounded now.');
  expect(await readFile(pull.branch, 'total.sh')).toContain('echo 10.00');
  expect((await issue.comments()).filter((body) => body.includes('The agent asks'))).toEqual([]);

  // The two things that the sandbox leaves to a person.
  const service = await startService();
  const fetchRates = { run: `no_proxy= NO_PROXY= curl -s http://${service}/` };
  await issue.comment(`Check the rates. ${model.script(fetchRates)}`);
  await issue.comment(`the-loop allow ${await ticket.request(service)}`);
  await told('The host is open now');
  await issue.comment(`Again. ${model.script(fetchRates)}`);
  await told('rates: 7 and 19');

  const addWorkflow =
    'mkdir -p .github/workflows && echo "on: push" > .github/workflows/ci.yml && git add -A && git commit -qm CI';
  await issue.comment(`Add CI. ${model.script({ run: addWorkflow }, openPull)}`);
  await issue.comment(`the-loop deny ${await ticket.request('+on: push')} not in this change`);
  await told('not in this change');
  expect(await readFile(pull.branch, '.github/workflows/ci.yml')).toBeUndefined();
  await issue.comment(`Drop it. ${model.script({ run: 'git reset -q --hard HEAD^' }, { say: 'Dropped.' })}`);
  await ticket.shows('Dropped.');

  const { cwd } = await session();
  expect(hasCheckout(cwd)).toBe(true);
  await pull.merge();
  await ticket.status('**Summary:**');
  await until('the clean-up', async () => (await session()).state === 'closed' && !hasCheckout(cwd));
  expect((await issue.comments()).filter(isStatus)).toHaveLength(1);
  expect(await pulls()).toHaveLength(1);
}

/** A pull request of the GitHub stand-in, which closes `issue`. */
export function asStoryPull(pull, issue): StoryPull {
  return {
    ...{ number: pull.number, branch: pull.pull.branch, body: pull.body },
    review: (path, body) => pull.review('COMMENTED', '', [{ path, line: 1, body }]),
    inlineComments: () =>
      pull.pull.reviews.flatMap(({ inline }) => inline.flatMap(({ said }) => (said.replyTo ? said.body : []))),
    comments: () => pull.posted().map(({ body }) => body),
    failCheck: (name) => pull.check(name, 'failure'),
    merge: () => pull.merge().then(() => issue.close()),
  };
}
