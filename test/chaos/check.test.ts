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
  order.map((n) => `${JSON.stringify({ id: n, event: 'dispatch.succeeded', comment_id: `IC_${n}` })}\n`).join('');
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
  ['a notice is posted twice', { posted: [notice, notice] }, ['doubled notices']],
  ['a line is torn', { eventLog: `{"id\n${log(1, 2)}` }, ['event log faults']],
])('the verdict when %s', (_name, changes, expected) => {
  const good = { written: [written(1), written(2)], posted: [], submits: [got(1), got(2)], eventLog: log(1, 2) };
  const { problems } = check({ ...good, ...changes });
  expect(Object.keys(problems).filter((name) => problems[name].length > 0)).toEqual(expected);
});
