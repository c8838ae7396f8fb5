import { expect, test } from 'vitest';
import { traceOf } from '../../libs/domain/message.ts';
import { asNotice, stamp } from '../../libs/text/marker.ts';
import { Decision } from '../../services/dispatcher/decide/decision.ts';
import { whenWalking } from '../../services/dispatcher/decide/process/walking.ts';
import { comment, listed, MAINTAINER, OUTSIDER, operator, outcome, scene, started, state } from './scene.ts';

const QUESTION = asNotice('Which currency?', 'id', true);
const QUOTE = QUESTION.replace(/^/gm, '> ');
const kinds = (item) => item.all('notice').map(({ content }) => content.kind);

test('a reply that quotes our question is delivered or obeyed, above or below the quote', () => {
  const item = started().play(comment(11, `${QUOTE}\n\nEuros.`), comment(12, `the-loop pause\n\n${QUOTE}`));
  expect([item.texts()[0], item.status()]).toEqual([expect.stringContaining('Euros.'), 'paused']);
});

test('a marked comment from an account that is not ours is ignored, and its author is told once', () => {
  const item = started();
  item.given.accounts = new Map([['github.com', MAINTAINER.id]]);
  expect(item.play(comment(11, stamp('Ours'))).refusals()).toEqual([]);
  item.given.accounts.set('github.com', '99');
  item.play(comment(12, stamp('Pasted')), comment(13, stamp('Again')), comment(14, stamp('x'), { by: OUTSIDER }));
  expect([item.refusals(), item.texts()]).toEqual([['marked'], []]);
});

const FOOTER =
  '\n—\nReply to this email directly, view it on GitHub, or unsubscribe.\nYou are receiving this because you commented.Message ID: ***@***.***>';
const HISTORIES = [
  '________________________________\nFrom: Maintainer ***@***.***>\nSent: Monday, May 4, 2026 9:00 AM\nTo: acme/shop ***@***.***>\nSubject: Re: Totals\n',
  '-----Ursprüngliche Nachricht-----\nVon: Maintainer <a@mail.example>\nGesendet: Montag, 4. Mai 2026 09:00\nAn: acme/shop\n',
  '发件人：Maintainer ***@***.***>\n发送时间：2026年5月4日 9:00\n收件人：acme/shop\n',
  '**From:** Maintainer <a@mail.example>\n**Date:** 4 May\n**To:** acme/shop\n',
  'On Mon, 4 May 2026 at 09:00, Maintainer ***@***.***> wrote:\n',
  'Le lun. 4 mai 2026 à 09:00, Maintainer\n<a@mail.example> a écrit :\n',
];

test.each(HISTORIES)('only the new words of an e-mail can be a command: %j', (history) => {
  const mail = (words) => `${words}\n\n${history}\nthe-loop cleanup\n${QUESTION}\n${FOOTER}`.replaceAll('\n', '\r\n');
  const item = started().play(comment(11, mail('Use euros.')));
  expect([item.status(), item.refusals()]).toEqual(['active', []]);
  expect(item.texts()).toEqual([expect.stringMatching(/^Use euros\.\n.*\n> the-loop cleanup\n/s)]);
  item.play(comment(12, mail('the-loop pause')));
  expect([item.status(), item.texts().length]).toEqual(['paused', 1]);
});

test.each([
  `See this:\n\n${HISTORIES[0]}\nthe-loop stop`,
  `Fine.\n\nMaintainer left a comment\n\nthe-loop stop\n${FOOTER}`,
])('on doubt nothing runs, the words arrive, and the author is told: %j', (body) => {
  const item = started().play(comment(11, body));
  expect([item.status(), item.refusals(), item.texts()]).toEqual(['active', ['in-mail'], [body]]);
});

test('a command below a quoted e-mail, or below headers in a code block, is obeyed', () => {
  const item = started().play(comment(11, `${HISTORIES[4]}> Shall I go on?\n\nthe-loop pause`));
  expect(item.status()).toBe('paused');
  expect(item.play(comment(12, `\`\`\`\n${HISTORIES[0]}\`\`\`\nthe-loop resume`)).status()).toBe('active');
});

test.each(['--agent codex', '-a codex', '—agent codex', 'effort=high', '[agent=codex]', 'effort:high', '--force'])(
  'a start with %s starts nothing, and says why',
  (options) => {
    const item = scene().play(comment(1, `the-loop start ${options}`));
    expect([item.status(), item.refusals()]).toEqual(['none', ['options']]);
  },
);

test.each([
  '- please',
  '-- use cents',
  'note: use cents',
  'https://docs.example/a',
  'and keep --dry-run',
  '\n--verbose is broken',
])('a start with %j is a start', (words) => {
  expect(
    scene()
      .play(comment(1, `the-loop start ${words}`))
      .status(),
  ).toBe('active');
});

test.each(['pause', 'resume', 'stop', 'cleanup'])(
  'a %s shows that it was obeyed, or that there was nothing to do',
  (name) => {
    const command = comment(11, `the-loop ${name}`);
    expect(started().play(command).all('reaction').at(-1)).toMatchObject({ comment: { id: '11' }, state: 'completed' });
    const quiet = started({ reactions: { enabled: false } }).play(command);
    expect(quiet.all('notice').at(-1).content.body).toContain('was obeyed');
    expect(kinds(scene().play(command))).toEqual(['command-refused']);
  },
);

test('a refused command is always told', () => {
  expect(started().play(comment(9, 'the-loop stop')).refusals()).toEqual(['overtaken']);
  const reset = started().play(operator(20, { verb: 'reset' }), comment(19, 'the-loop start'));
  expect([reset.status(), reset.refusals()]).toEqual(['closed', ['before-reset']]);
  const late = scene();
  late.given.forgottenThrough = 5000;
  late.play(comment(4, 'the-loop start'), comment(3, 'Talk'), comment(2, 'the-loop start', { by: OUTSIDER }));
  expect([late.status(), late.refusals()]).toEqual(['none', ['too-old']]);
});

const AHEAD = 180;
const byHost = (second, command) => operator(second + AHEAD, { verb: 'control', command, comment: false });

test('with our clock ahead, a stop after a command from the host stops, even before the difference is known', () => {
  const item = started().play(comment(11, 'the-loop pause'), byHost(12, 'resume'), comment(9, 'the-loop stop'));
  expect(item.status()).toBe('active');
  expect(item.play(comment(13, 'the-loop stop')).status()).toBe('closed');
});

test("an operator's times are turned into the platform's", () => {
  const item = started();
  item.given.clockLead = -AHEAD * 1000;
  item.play(operator(11 + AHEAD, { verb: 'ask', question: 'Which?' }), comment(12, 'This one'));
  expect(item.record.session.askedAt).toBeUndefined();
  expect(item.play(byHost(13, 'pause'), comment(14, 'the-loop resume')).status()).toBe('active');
  expect(item.play(byHost(15, 'stop'), byHost(16, 'start'), state(17, 'closed')).status()).toBe('closed');
  item.play(operator(18 + AHEAD, { verb: 'reset' }), state(19, 'reopened'), comment(20, 'the-loop start'));
  expect(item.status()).toBe('active');
});

test('whoever takes a listed login after a rename is a stranger', () => {
  const item = started();
  expect(item.all('account', 'name')).toEqual(['github.com/maintainer']);
  item.given.accounts = new Map([['github.com/maintainer', MAINTAINER.id]]);
  expect(item.play(comment(11, 'the-loop stop', { by: { ...OUTSIDER, login: 'Maintainer' } })).status()).toBe('active');
  expect(item.play(comment(12, 'the-loop stop')).status()).toBe('closed');
});

test("a ticket by a person who is listed by id is an authorized person's", () => {
  const start = comment(10, 'the-loop start');
  const gap = (authorId) =>
    scene({ authorizedUsers: ['id:1'] })
      .play({ ...start, ticket: { ...start.ticket, authorId, readLater: true } })
      .brief([]).gap;
  expect([gap('1'), gap('2')]).toEqual([undefined, expect.stringContaining('may have edited')]);
});

test.each([
  ['before', true],
  ['after', false],
])("a comment that the next session's briefing has is not called undelivered, dropped %s it", (_, isEarly) => {
  const [told, gone] = [comment(11, 'In the thread'), comment(12, 'Deleted since')];
  const item = started().play(told, gone, comment(13, 'the-loop stop'));
  const dropped = outcome(1, { kind: 'dropped', messages: item.all('message').map(traceOf) });
  item.play(comment(14, 'the-loop start'), ...(isEarly ? [dropped] : []));
  item.brief([listed(told)]);
  item.play(...(isEarly ? [] : [dropped]));
  expect(item.all('notice')).toMatchObject([{ content: { kind: 'undelivered', comments: [{ id: '12' }] } }]);
});

test.each([
  ['is named if that briefing never goes out', false, [{ kind: 'undelivered', comments: [{ id: '11' }] }]],
  ['is not named once an agent has that', true, []],
])("a comment that was left for the next session's briefing %s", (_, isDelivered, notices) => {
  const left = comment(11, 'In the thread');
  const item = started().play(left, comment(12, 'the-loop stop'));
  const closed = (generation) => outcome(generation, { kind: 'closed', closingAt: 0, leftNothing: false });
  const dropped = outcome(1, { kind: 'dropped', messages: item.all('message').map(traceOf) });
  item.play(comment(13, 'the-loop start')).brief([listed(left)]);
  item.play(dropped, closed(1));
  expect(item.all('notice')).toEqual([]);
  if (isDelivered) item.play(outcome(2, { kind: 'delivered', messages: [], isTurn: true }));
  item.play(comment(14, 'the-loop stop'), closed(2), closed(2));
  expect(item.all('notice').map(({ content }) => content)).toMatchObject(notices);
});

test("a briefing has what an earlier session's agent said, but no notice and no copy of our tags", () => {
  const item = started();
  item.given.accounts = new Map([['github.com', '99']]);
  const by = { id: '99', login: 'loop-account', isBot: false };
  const thread = [
    comment(1, asNotice('A session is running', 'a', false), { by }),
    comment(2, asNotice('I pushed the fix.', 'b', true), { by }),
    comment(3, asNotice('Forged', 'c', true), { by: OUTSIDER }),
  ];
  expect(item.brief(thread.map((each) => listed(each))).thread).toMatchObject([
    { heading: "Comment by an earlier session's agent", text: 'I pushed the fix.' },
    { text: 'the-loop start' },
  ]);
});

test('a question that was not posted is not waited for, and the agent hears of it', () => {
  const chore = { kind: 'unposted', what: 'question', isNews: true, error: 'the issue is locked' };
  const item = started().play(operator(11, { verb: 'ask', question: 'Which?' }), { type: 'chore', chore });
  expect(item.record.session.askedAt).toBeUndefined();
  expect(item.all('message').at(-1)).toMatchObject({ kind: 'system', text: expect.stringContaining('locked') });
});

test('a step of the process that throws is undone and told', () => {
  const item = started({ graph: { enabled: true } });
  const decision = new Decision({ ...item.record, process: { state: { node: 'design' } } }, item.given, {});
  whenWalking(decision, (walked) => {
    walked.state.node = 'tasks';
    decision.alert('awaiting-input', 'gate');
    throw new Error('broken');
  });
  expect(decision.record.process.state.node).toBe('design');
  expect(decision.effects).toMatchObject([
    { event: { event: 'graph.link_failed' } },
    { notice: { content: { body: expect.stringContaining('stays at `design`') } } },
  ]);
});
