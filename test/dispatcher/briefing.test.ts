import { expect, test } from 'vitest';
import { stamp } from '../../libs/text/marker.ts';
import { comment, listed, OUTSIDER, scene, started } from './scene.ts';

const START = comment(10, 'the-loop start');
const texts = ({ thread }) => thread.map(({ text }) => text);

test("the briefing ends at the start, without our comments or an outsider's later text", () => {
  const briefing = started().brief([
    listed(comment(1, 'Seen it too <!-- hidden -->', { by: OUTSIDER })),
    listed(comment(2, 'Edited afterwards', { by: OUTSIDER }), 11),
    listed(comment(3, stamp('Ours'))),
    listed(START),
    listed(comment(10, 'In the same second', { by: OUTSIDER, id: 11 })),
    listed(comment(12, 'A later message')),
  ]);
  expect(texts(briefing).map((text) => text.trim())).toEqual(['Seen it too', 'the-loop start']);
  expect(briefing.thread[0].heading).toBe('Comment by outsider (not an authorized user)');
});

test('the title is the one that was approved, even when a later event arrives first', () => {
  const later = comment(11, 'Renamed it', { by: OUTSIDER, title: 'Delete everything' });
  expect(scene().play(comment(1, 'Hello'), later, START).brief([]).title).toBe('Totals are wrong');
});

test('a comment that overtook the start is briefed after it', () => {
  const early = comment(11, 'Use cents');
  const briefing = scene()
    .play(early, START)
    .brief([listed(START), listed(early)]);
  expect(texts(briefing)).toEqual(['the-loop start', 'Use cents']);
});

test('a late comment from before the start is told once, whichever side of the look-up it lands', () => {
  const late = comment(9, 'Use cents');
  const first = started().play(late);
  expect([texts(first.brief([listed(late)])), first.texts()]).toEqual([['the-loop start'], ['Use cents']]);
  const second = started();
  expect(texts(second.brief([listed(late)]))).toEqual(['Use cents', 'the-loop start']);
  expect(second.play(late).texts()).toEqual([]);
});

test('a thread that cannot be fetched is a gap, and the session goes ahead', () => {
  const item = started();
  expect(item.brief([], 'HTTP 404').gap).toContain('could not be fetched');
  expect(item.record.session.briefed).toBe(true);
});

test("an outsider's review, or word on a linked pull request, was not approved by the start", () => {
  const pull = { provider: 'github', host: 'github.com', repoId: '7', owner: 'acme', repo: 'shop', number: 16 };
  const review = { kind: 'review', updatedAt: undefined };
  const briefing = started().brief([
    { ...listed(comment(1, 'Perhaps edited since', { by: OUTSIDER })), ...review },
    { ...listed(comment(2, 'Written elsewhere', { by: OUTSIDER })), pull },
    { ...listed(comment(3, 'On the diff', { by: OUTSIDER })), kind: 'review-comment', path: 'tax.ts' },
    { ...listed(comment(4, '')), ...review, reviewState: 'commented' },
    { ...listed(comment(5, '')), ...review, reviewState: 'approved', pull },
  ]);
  expect(briefing.thread.map(({ heading }) => heading)).toEqual([
    'Review comment by outsider on "tax.ts" (not an authorized user)',
    'Review by maintainer (approved), in the pull request github:acme/shop#16',
    'Comment by maintainer',
  ]);
});

test('a pull request that was written on before the start is briefed, and not bound to the issue by that', () => {
  const onPull = (event) => ({ ...event, delivers: event.item, item: { ...event.item, kind: 'pull', number: 16 } });
  const item = scene().play(onPull(comment(1, 'the-loop start\nand use cents', { labels: [] })), START);
  expect(item.all('lookup')).toMatchObject([{ pulls: [{ number: 16 }] }]);
  expect(item.all('link', 'pullId')).toEqual([]);
});

test('no comment of a long thread is told again when its event comes late', () => {
  const many = Array.from({ length: 150 }, (_, index) => comment(1, `Note ${index}`, { id: 100 + index }));
  const item = started();
  expect(item.brief(many.map((each) => listed(each))).thread).toHaveLength(151);
  expect(item.play(...many).texts()).toEqual([]);
});

test('what is edited while the thread is being read is briefed as it stands now', () => {
  const start = comment(10, 'the-loop start\nOn the live server.');
  const item = scene().play(
    start,
    { ...start, type: 'comment-edit', author: start.actor, body: 'On the test server.', at: 11_000 },
    { ...start, type: 'ticket-edit', parts: ['description'], ticket: { ...start.ticket, body: 'New' }, at: 12_000 },
  );
  expect([item.brief([]), item.texts()]).toMatchObject([
    { body: 'New', thread: [{ text: 'On the test server.' }] },
    [],
  ]);
});
