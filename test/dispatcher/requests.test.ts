import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withNews } from '../../libs/agents/hooks/news.ts';
import { openRequests } from '../../libs/domain/request.ts';
import { asNotice } from '../../libs/text/marker.ts';
import { maskSecrets } from '../../libs/text/mask-secrets.ts';
import { BOT, comment, MAINTAINER, OUTSIDER, operator, outcome, started } from './scene.ts';

const COMMAND = { kind: 'permission', text: 'Bash\ncommand: make deploy' };
const options = [{ label: 'Round up' }, { label: 'Round down' }, { label: 'utf8' }];
const question = (more = {}) => ({ question: 'How?', options, ...more });
const asks = (...questions) => ({ kind: 'question', questions });

/** A session whose requests are posted at second 20, as comment 20. */
function asking(routing = {}) {
  const item = started(routing);
  let dialogs = 0;
  const requests = () => item.record.session.approvals?.requests ?? [];
  return Object.assign(item, {
    ask(asked = COMMAND, { isPosted = true, digest = JSON.stringify(asked) } = {}) {
      const dialogId = `dialog-${++dialogs}`;
      item.play(outcome(1, { kind: 'asked', asked, digest, dialogId }));
      const { code } = requests().find((each) => each.dialogId === dialogId);
      if (isPosted) item.posted(code);
      return code;
    },
    posted: (code) =>
      item.play({ type: 'chore', chore: { kind: 'request-posted', code, at: 20_000, commentId: '20', url: 'u' } }),
    ends: (how) => item.play(outcome(1, { kind: 'dialog-ended', dialogId: `dialog-${dialogs}`, how })),
    rulings: () => requests().flatMap(({ ruling }) => ruling ?? []),
    open: () => openRequests(item.record.session).map(({ code }) => code),
    told: () =>
      item
        .all('notice')
        .map(({ content }) => content.body ?? content.reason)
        .at(-1),
    toAgent: () =>
      item
        .all('message')
        .filter(({ kind }) => kind === 'system')
        .map(({ text }) => text),
  });
}

test.each([
  ['the-loop allow CODE', { verb: 'allow' }],
  ['The-Loop ALLOW `CODE`.\r\n', { verb: 'allow' }],
  ['**the-loop allow** (CODE)', { verb: 'allow' }],
  ['the-loop allow: CODE', { verb: 'allow' }],
  ['the-loop allow', { verb: 'allow' }],
  ['the-loop allow CODE, thanks!', { verb: 'allow' }],
  ['the-loop deny CODE', { verb: 'deny' }],
  ['the-loop deny CODE [reason]', { verb: 'deny' }],
  [
    'the-loop deny CODE: use `make stage`, or the-loop stop',
    { verb: 'deny', words: 'use make stage, or the-loop stop' },
  ],
  ['the-loop deny not today', { verb: 'deny', words: 'not today' }],
])('%j', (body, ruling) => {
  const item = asking();
  item.play(comment(30, body.replace('CODE', item.ask().toUpperCase())));
  expect(item.rulings()).toEqual([{ ...ruling, by: 'maintainer' }]);
  expect([item.texts(), item.status()]).toEqual([[], 'active']);
});

test.each([
  [[question()], '2', ['Round down']],
  [[question()], 'round UP.', ['Round up']],
  [[question()], 'utf8', ['utf8']],
  [[question()], 'to even; as banks do', ['to even; as banks do']],
  [[question({ multiSelect: true })], '1, 3', ['Round up, utf8']],
  [[question(), question()], '1; neither', ['Round up', 'neither']],
  [[question()], '4', 'no such option'],
  [[question()], '1 2', 'no such option'],
  [[question()], '', 'must follow on the same line'],
  [[question(), question()], '1', '2 questions'],
])('an answer: %#', (questions, words, expected) => {
  const item = asking();
  item.play(comment(30, `the-loop answer ${item.ask(asks(...questions))} ${words}`));
  if (typeof expected === 'string')
    expect([item.rulings(), item.told()]).toEqual([[], expect.stringContaining(expected)]);
  else expect(item.rulings()).toMatchObject([{ answers: expected }]);
});

test.each([
  ['a wrong code', () => comment(30, 'the-loop deny abc12'), 'no open request has that code'],
  ['a code cut short', (code) => comment(30, `the-loop allow ${code.slice(0, 3)}`), 'no other words'],
  ['a condition', () => comment(30, 'the-loop allow if the tests pass'), 'no other words'],
  ['a condition after the code', (code) => comment(30, `the-loop allow ${code} after the backup`), 'no other words'],
  ['a question', (code) => comment(30, `the-loop allow ${code} ?`), 'no other words'],
  ['a yes and a no', (code) => comment(30, `the-loop allow ${code}\nthe-loop deny ${code}`), 'more than once'],
  ['no code, from before it was posted', () => comment(20, 'the-loop allow', { id: 19 }), 'written before'],
  ['one that a poll found edited', (code) => ({ ...comment(30, `the-loop allow ${code}`), isEdited: true }), 'edited'],
  ['the wrong verb', (code) => comment(30, `the-loop answer ${code} yes`), 'is no question'],
  ['another command with it', (code) => comment(30, `the-loop allow ${code}\nthe-loop pause`), 'ambiguous'],
  ['a plain yes', () => comment(30, 'Yes, go ahead'), 'answers no request'],
  ['a quote', (code) => comment(30, `> the-loop allow ${code}\n\nWhy?`), 'answers no request'],
])('%s settles nothing, and its author is told', (_name, event, told) => {
  const item = asking();
  const code = item.ask();
  item.play(event(code));
  expect([item.open(), item.told()]).toEqual([[code], expect.stringContaining(told)]);
});

test("an outsider's, a bot's and the agent's own answers settle nothing", () => {
  const item = asking({ authorizedUsers: ['maintainer', BOT.login] });
  const allow = `the-loop allow ${item.ask()}`;
  item.play(
    comment(30, allow, { by: OUTSIDER }),
    comment(31, allow, { by: BOT }),
    comment(32, asNotice(allow, 'id', true)),
  );
  expect(item.rulings()).toEqual([]);
});

test('the account whose token the confined agent is given cannot answer', () => {
  const item = asking({ passEnv: ['GH_TOKEN'] });
  item.given.accounts = new Map([['github.com', MAINTAINER.id]]);
  item.play(comment(30, `the-loop allow ${item.ask()}`));
  expect([item.rulings(), item.told()]).toEqual([[], expect.stringContaining('given the token of this account')]);
});

test('with two open, an answer needs its code, and one comment can give both', () => {
  const item = asking();
  const codes = [item.ask(), item.ask({ kind: 'plan', text: 'A plan' })];
  expect(item.play(comment(30, 'the-loop allow')).told()).toContain('several requests are open');
  item.play(comment(31, `the-loop deny ${codes[1]}\nthe-loop allow ${codes[0]}\n\nAnd add a test.`));
  expect(item.rulings().map(({ verb }) => verb)).toEqual(['allow', 'deny']);
  expect(item.texts()).toEqual([expect.stringContaining('And add a test.')]);
  expect(item.play(comment(32, `the-loop allow ${codes[1]}`)).told()).toContain('already denied by `maintainer`');
});

test('an answer without a code waits for the news that its request is posted', () => {
  const item = asking();
  const code = item.ask(COMMAND, { isPosted: false });
  expect(item.play(comment(21, 'the-loop allow')).rulings()).toEqual([]);
  expect(item.posted(code).rulings()).toMatchObject([{ verb: 'allow' }]);
});

test('answers are heard while other commands are off', () => {
  const item = asking();
  item.given.config = {
    ...item.given.config,
    routing: { ...item.given.config.routing, control: { ...item.given.config.routing.control, enabled: false } },
  };
  expect(item.play(comment(30, `the-loop allow ${item.ask()}`)).rulings()).toHaveLength(1);
});

test('a yes whose hook was lost is told to the agent, and holds for one call', () => {
  const item = asking();
  item.play(comment(30, `the-loop allow ${item.ask()}`)).ends('lost');
  expect(item.toAgent()).toEqual([expect.stringMatching(/make deploy\n.*same call again/)]);
  item.ask({ ...COMMAND, text: 'another' });
  expect(item.open()).toHaveLength(1);
  item.ask();
  expect(item.open()).toHaveLength(1);
  item.ends('ruled').ask();
  expect(item.open()).toHaveLength(2);
});

test('an answer that the terminal has overtaken is not claimed to have held', () => {
  const item = asking();
  item.play(comment(30, `the-loop deny ${item.ask()}`)).ends('terminal');
  expect(item.told()).toContain('answered in the terminal, before the answer of `maintainer`');
});

test('one that is too long to show, or one too many, is denied at once', () => {
  const item = asking();
  item.ask({ kind: 'permission', text: '@a'.repeat(15_000) });
  for (let count = 0; count < 11; count++) item.ask({ kind: 'plan', text: String(count) });
  expect(item.rulings().map(({ words }) => words)).toEqual([
    expect.stringContaining('longer than'),
    '10 requests are open already',
  ]);
  expect(item.all('alert').filter(({ cause }) => cause === 'request')).toHaveLength(10);
});

test("a refused host is asked about once, but never the address of a cloud's credentials", () => {
  const item = asking();
  const refused = outcome(1, { kind: 'hosts-refused', hosts: ['packages.test', '169.254.0.1'] });
  const [code, another] = item.play(refused, refused).open();
  expect([another, item.told()]).toEqual([
    undefined,
    expect.stringContaining('`169.254.0.1`. If the work needs it, the operator'),
  ]);
  item.play(operator(30, { verb: 'settle', code, ruling: 'allow', words: '' }));
  expect(item.record.session.approvals.hosts).toEqual(['packages.test']);
  expect(item.told()).toBe(`Request \`${code}\` was allowed by \`the operator root\`.`);
});

test('an interrupt takes back a yes that the agent has not used', () => {
  const item = asking();
  const code = item.ask();
  item.ends('lost').play(comment(30, `the-loop allow ${code}`), comment(31, 'the-loop interrupt No, do not'));
  item.play(outcome(1, { kind: 'interrupted', at: item.record.session.interrupt.at, how: 'was-idle' }));
  expect(item.open()).toEqual([]);
  expect([item.ask()]).toEqual(item.open());
});

test('one that cannot be posted, or whose mask could hide a command, is denied', () => {
  const item = asking();
  item.play({ type: 'chore', chore: { kind: 'request-unposted', code: item.ask(COMMAND, { isPosted: false }) } });
  const payload = {
    hook_event_name: 'PermissionRequest',
    tool_name: 'Bash',
    tool_input: { command: 'ls # -----BEGIN PRIVATE KEY-----\nrm -r src' },
  };
  const { news } = withNews(
    { turn: 'dialog', at: 0, receipts: [] },
    { name: 'a.dialog.json', at: 0, payload },
    (text) => maskSecrets(text, []),
  );
  item.play(outcome(1, news[0]));
  expect(item.rulings()).toMatchObject([
    { verb: 'deny', words: expect.stringContaining('posted') },
    { verb: 'deny', words: expect.stringContaining('masking') },
  ]);
});

test('hosts that are allowed leave room for more, and the limit is told', () => {
  const item = asking();
  const refuse = (from, count) =>
    item.play(
      outcome(1, { kind: 'hosts-refused', hosts: Array.from({ length: count }, (_, at) => `host-${from + at}.test`) }),
    );
  for (const [at, code] of refuse(0, 10).open().entries()) item.play(comment(30 + at, `the-loop allow ${code}`));
  expect(refuse(10, 11).open()).toHaveLength(10);
  expect(item.toAgent().at(-1)).toContain('nobody is asked');
});

test('a comment with nothing but an attachment is delivered', () => {
  const attachments = [{ name: 'a.png', url: 'https://forge.invalid/a.png' }];
  expect(
    asking()
      .play({ ...comment(30, ''), attachments })
      .all('message')
      .at(-1).files,
  ).toMatchObject(attachments);
});

test('in any order of events, nothing is allowed that an authorized person did not allow', () => {
  const steps = fc.array(
    fc.tuple(fc.constantFrom('ask', 'allow', 'deny', 'outsider', 'chat', 'ruled', 'lost', 'terminal'), fc.nat(2)),
    { maxLength: 25 },
  );
  fc.assert(
    fc.property(steps, (list) => {
      const item = asking();
      const codes: string[] = [];
      const allowed = new Set<string>();
      for (const [second, [step, pick]] of list.entries()) {
        const code = codes.at(-1 - pick) ?? 'zzz99';
        if (step === 'ask') codes.push(item.ask({ kind: 'plan', text: String(pick) }));
        else if (step === 'allow' || step === 'deny') item.play(comment(30 + second, `the-loop ${step} ${code}`));
        else if (step === 'outsider') item.play(comment(30 + second, `the-loop allow ${code}`, { by: OUTSIDER }));
        else if (step === 'chat') item.play(comment(30 + second, `yes ${code}, allow`));
        else item.ends(step);
        if (step === 'allow') allowed.add(code);
        for (const request of item.record.session.approvals?.requests ?? [])
          if (request.ruling?.verb === 'allow') expect(allowed).toContain(request.code);
      }
    }),
    { seed: 16, numRuns: 100 },
  );
});
