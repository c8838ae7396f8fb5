import { expect, test } from 'vitest';
import { agentsWords, asNotice, isMarked, MARKER, stamp } from '../../libs/text/marker.ts';

const QUESTION = asNotice('Which currency?', 'id-1', true);
const quoted = (text) => text.replace(/^/gm, '> ');

test('a stamp is a blank line, the attribution and the marker', () => {
  expect(stamp('Done.')).toBe('Done.\n\n🤖 _the-loop, autonomous comment_\n<!-- the-loop:agent-comment -->');
});

test('a marked body is left as it is', () => {
  expect(stamp(`${MARKER} Done.`)).toBe(`${MARKER} Done.`);
});

test.each([
  stamp('the-loop start'),
  QUESTION,
  QUESTION.replaceAll('\n', '\r\n'),
  `Deployed ${MARKER}\n`,
  `${MARKER}\nDeployed`,
  `Deployed\n${MARKER}\n🤖 _the-loop, autonomous comment_`,
  stamp(`You wrote:\n${quoted(QUESTION)}`),
  stamp(`\`\`\`\n${MARKER}\nan open fence`),
])('%j is marked', (body) => {
  expect(isMarked(body)).toBe(true);
});

test.each([
  `${quoted(QUESTION)}\n\nEuros.`,
  `Euros.\n\n${quoted(QUESTION)}`,
  `${QUESTION}\n\nEuros.`,
  `What is \`${MARKER}\``,
  `\`\`\`\n${QUESTION}\n\`\`\``,
  `before ${MARKER} after`,
  '<!--the-loop:agent-comment-->',
  '🤖 _the-loop, autonomous comment_',
])("%j is a person's", (body) => {
  expect(isMarked(body)).toBe(false);
});

test("an agent's words come back out of its comment, and a notice has none", () => {
  expect([QUESTION, asNotice('A session is running', 'id-2', false)].map(agentsWords)).toEqual([
    'Which currency?',
    undefined,
  ]);
});
