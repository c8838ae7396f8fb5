import { expect, test } from 'vitest';
import { isSelfAuthored, MARKER, stamp } from '../../libs/text/marker.ts';

test('a stamp is a blank line, the attribution and the marker', () => {
  expect(stamp('Done.')).toBe('Done.\n\n🤖 _the-loop, autonomous comment_\n<!-- the-loop:agent-comment -->');
});

test('a marked body is left as it is', () => {
  expect(stamp(`${MARKER} Done.`)).toBe(`${MARKER} Done.`);
});

test.each([
  [stamp('the-loop start'), true],
  [`before ${MARKER} after`, true],
  ['<!--the-loop:agent-comment-->', false],
  ['🤖 _the-loop, autonomous comment_', false],
])('only the exact marker makes %j ours: %s', (body, expected) => {
  expect(isSelfAuthored(body)).toBe(expected);
});
