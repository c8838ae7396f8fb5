import { expect, test } from 'vitest';
import { check, type Evidence, type Written } from './check.ts';

const REF = 'github:acme/shop#1';
const createdAt = '2025-01-01T00:00:00Z';
const written = (n: number, more = {}): Written => ({
  ...{ kind: 'comment', ref: REF, body: `<<comment ${n} text>>`, nodeId: `IC_${n}`, url: `url-${n}` },
  ...{ createdAt, sentAt: n, ...more },
});
const got = (n: number, { run = 'first', ref = REF, label = '' } = {}) => ({
  ...{ ref, run },
  text: `[the-loop] ${ref} message\n${label}\nwritten ${createdAt}\n<<comment ${n} text>>`,
});
const log = (...order: number[]) =>
  order.map((n) => `${JSON.stringify({ id: n, event: 'dispatch.succeeded', comment_id: `IC_${n}` })}\n`);
const label = 'Redelivered:';
const notice = { ref: REF, body: 'About url-3' };
const withRefusal = [written(1), written(2), written(3, { kind: 'refusal' })];

test.each<[string, Partial<Evidence>, string[]]>([
  ['all is well', { written: withRefusal, posted: [notice] }, []],
  ['a late find keeps the order accepted', { submits: [got(2), got(1)], eventLog: log(2, 1) }, []],
  ['a successor gets a labelled repeat', { submits: [got(1), got(2), got(2, { run: 'second', label })] }, []],
  ['a comment is missing', { submits: [got(1)] }, ['lost']],
  ['a notice is missing', { written: withRefusal }, ['lost']],
  ['two are swapped', { submits: [got(2), got(1)] }, ['reordered']],
  [
    'the log agrees with a swap that the answers rule out',
    { written: [written(1, { acceptedAt: 1.5 }), written(2)], submits: [got(2), got(1)], eventLog: log(2, 1) },
    ['reordered'],
  ],
  ['another agent gets one', { submits: [got(1), got(2), got(2, { ref: 'github:acme/shop#2' })] }, ['misrouted']],
  ['one comes twice', { submits: [got(1), got(2), got(2)] }, ['repeated']],
  ['a label has no death behind it', { submits: [got(1), got(2, { label })] }, ['repeated']],
  ['a successor gets a bare repeat', { submits: [got(1), got(2), got(2, { run: 'second' })] }, ['repeated']],
  ['a notice is posted twice', { posted: [notice, notice] }, ['doubled']],
  ['a line is torn', { eventLog: ['{"id\n', ...log(1, 2)] }, ['event log faults']],
])('the verdict when %s', (_name, changes, expected) => {
  const good = { written: [written(1), written(2)], posted: [], submits: [got(1), got(2)], eventLog: log(1, 2) };
  const { problems } = check({ errands: [], sessions: [], runs: [], pulls: [], ...good, ...changes });
  expect(Object.keys(problems).filter((name) => problems[name].length > 0)).toEqual(expected);
});

const [status, answer, askYes, askNo] = [
  '<!-- the-loop:notice:status-1 -->',
  '> Done.',
  'The agent asks: yes',
  'The agent asks: no',
].map((body) => ({ ref: REF, body }));
const posts = [status, answer, askYes, askNo];
const ran = (command: string, t = 11) => ({ ref: REF, t, argv: ['sh', '-c', command], stdout: '' });
const told = { ...ran('the-loop pr'), stdout: 'pull/2' };
const pull = { branch: 'work', url: 'pull/2', content: 'Done.' };
const reworded = (post) => ({ ...post, body: `${post.body} ` });

test.each<[string, Partial<Evidence>, string[]]>([
  ['all is well', {}, []],
  ['a denied command runs', { runs: [told, ran('yes'), ran('no')] }, ['unallowed']],
  ['a command runs before its answer', { runs: [told, ran('yes', 9)] }, ['unallowed']],
  ['an allowed command never runs', { runs: [told] }, ['lost']],
  ['an allowed command runs twice', { runs: [told, ran('yes'), ran('yes')] }, ['doubled']],
  ['a request is posted under two codes', { posted: [...posts, reworded(askNo)] }, ['doubled']],
  ['there are two status comments', { posted: [...posts, reworded(status)] }, ['doubled']],
  ['there is no status comment', { posted: [answer, askYes, askNo] }, ['lost']],
  ['an answer is relayed twice', { posted: [...posts, reworded(answer)] }, ['doubled']],
  ['an answer is not relayed', { posted: [status, askYes, askNo] }, ['lost']],
  ['there are two pull requests', { pulls: [pull, pull] }, ['doubled']],
  ['there is no pull request', { pulls: [] }, ['lost']],
  ['the commit was not pushed', { pulls: [{ ...pull, content: undefined }] }, ['lost']],
  ['the agent never hears of its pull request', { runs: [ran('yes')] }, ['lost']],
])('the verdict on an errand when %s', (_name, changes, expected) => {
  const approvals = [
    { command: 'yes', verb: 'allow' as const, answeredAt: 10 },
    { command: 'no', verb: 'deny' as const, answeredAt: 10 },
  ];
  const { problems } = check({
    ...{ written: [], submits: [], eventLog: [], sessions: [REF], posted: posts, pulls: [pull] },
    ...{ errands: [{ ref: REF, answer: 'Done.', approvals, branch: 'work' }], runs: [told, ran('yes')] },
    ...changes,
  });
  expect(Object.keys(problems).filter((name) => problems[name].length > 0)).toEqual(expected);
});
