import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { settingsFor } from '../../libs/config/settings.ts';
import { groupsLacking } from '../../libs/domain/vetting.ts';
import { BOT, comment, MAINTAINER, OUTSIDER, scene, started, state } from './scene.ts';

const US = { id: '9', login: 'loop-bot', isBot: false };
const UNLABELLED = { labels: [] };
const bodies = (item) => item.all('notice').map(({ content }) => content.body ?? content.reason);
const toldIfColleague = (item) => item.all('lookup').filter(({ kind }) => kind === 'collaborator');

function withTriggers(triggers, routing = {}) {
  const item = scene({ triggers, ...routing });
  item.given.rosters = new Map([['self', { ids: [US.id], login: US.login, readAt: 0 }]]);
  return item;
}

function assignment(second, options = {}) {
  const { item, ticket, origin, actor, at } = comment(second, '', { ...UNLABELLED, ...options });
  return { type: 'assignment', item, ticket, origin, actor, at, assignee: options.to ?? US };
}

describe('a mention', () => {
  test.each([
    ['@loop-bot fix the totals', 'active'],
    ['Could you look at this, @Loop-Bot?', 'active'],
    ['- @loop-bot: tax\r\n- @alice: docs', 'active'],
    ['@loop-bot start', 'active'],
    ['the-loop start\n\n@loop-bot be brief', 'active'],
    ['> @loop-bot fix the totals\n\nDid that work?', 'none'],
    ['Write `@loop-bot` to call it', 'none'],
    ['Fine <!-- @loop-bot go -->', 'none'],
    ['@loop-bot-2 and @loop-bot.old and @loop-bot/team, or ops@loop-bot', 'none'],
    ['@loop-bot stop', 'none'],
    ['@loop-bot the-loop pause', 'none'],
    ['@loop-bot', 'none'],
  ])('%j leaves the session %s', (body, status) => {
    expect(
      withTriggers({ mention: true })
        .play(comment(1, body, UNLABELLED))
        .status(),
    ).toBe(status);
  });

  test('starts nothing unless the config allows it and a person who is authorized wrote it', () => {
    const request = (by) => comment(1, '@loop-bot fix it', { ...UNLABELLED, by });
    expect(withTriggers({ assignment: true }).play(request(MAINTAINER)).status()).toBe('none');
    expect(
      withTriggers({ mention: true }, { authorizedUsers: [BOT.login] })
        .play(request(BOT))
        .status(),
    ).toBe('none');
    const refused = withTriggers({ mention: true }).play(request(OUTSIDER));
    expect([refused.status(), toldIfColleague(refused).length]).toEqual(['none', 1]);
    expect(bodies(withTriggers({ mention: true }, { spawnOnUnmatched: 'never' }).play(request(MAINTAINER)))).toEqual([
      'spawn-policy',
    ]);
  });

  test("in a new ticket's description starts it, and before a command's word gives that command", () => {
    const opened = state(1, 'opened', UNLABELLED);
    opened.ticket.body = 'Tax is added twice. @loop-bot please';
    const item = withTriggers({ mention: true }).play(opened);
    expect(item.status()).toBe('active');
    expect(item.play(comment(2, '@loop-bot stop using tabs')).texts()).toEqual(['@loop-bot stop using tabs']);
    expect(item.play(comment(3, '@loop-bot pause.'), comment(4, '@loop-bot more')).status()).toBe('paused');
    expect(item.play(comment(5, '@loop-bot: Stop')).status()).toBe('closed');
  });
});

test('an assignment to our account starts a session, but not one from before a stop', () => {
  const on = () => withTriggers({ assignment: true });
  expect(withTriggers({ mention: true }).play(assignment(1)).status()).toBe('none');
  expect(
    on()
      .play(assignment(1, { to: OUTSIDER }), assignment(2, { by: OUTSIDER }))
      .status(),
  ).toBe('none');
  expect(bodies(on().play(assignment(1, { open: false })))).toEqual([expect.stringContaining('this ticket is closed')]);
  const item = on().play(assignment(1));
  expect(item.status()).toBe('active');
  expect(item.play(comment(5, 'the-loop stop'), assignment(2)).status()).toBe('closed');
  expect(item.play(assignment(6)).status()).toBe('active');
});

describe('with mentionOnly', () => {
  const running = () => withTriggers({ mentionOnly: true }).play(comment(10, 'the-loop start'));
  const edit = (second, id, body, more = {}) => ({
    ...comment(second, body, { id }),
    type: 'comment-edit',
    author: MAINTAINER,
    ...more,
  });

  test('"@bot interrupt" interrupts, and what was missed is no question to answer', () => {
    const item = running().play(comment(11, 'one'), comment(12, '@loop-bot interrupt: do not push'));
    expect(item.record.session.interrupt).toBeDefined();
    expect(item.all('message').slice(1)).toMatchObject([
      { isAside: true },
      { text: expect.stringContaining('do not push') },
    ]);
  });

  test('the agent gets what it missed with the next mention: once, in order, and as it reads now', () => {
    const item = running().play(comment(11, 'one'), comment(12, 'two'), comment(13, 'gone'));
    item.play(edit(14, 12, 'two, mended'), edit(15, 13, 'gone', { isDeleted: true }));
    expect(item.texts()).toEqual([]);
    item.play(comment(16, '@loop-bot three'), comment(17, '@loop-bot four'), comment(18, 'five'));
    expect(item.texts()).toEqual(['one', 'two, mended', '@loop-bot three', '@loop-bot four']);
    expect(item.all('message')[1].heading).toBe('Not addressed to you, for context: Comment by maintainer');
    expect(
      item
        .play(edit(19, 18, '@loop-bot five'))
        .texts()
        .at(-1),
    ).toBe('@loop-bot five');
  });

  test('a review, and the answer to its question, need no mention', () => {
    const review = { ...comment(11, 'Rename it'), reviewState: 'changes_requested' };
    review.comment.kind = 'review';
    const item = running().play(review);
    item.record.session.askedAt = 0;
    expect(item.play(comment(12, 'Use euros'), comment(13, 'Lunch?')).texts()).toEqual(['Rename it', 'Use euros']);
  });

  test('of a long talk the latest part is kept, and the agent is told so', () => {
    const item = running().play(...Array.from({ length: 103 }, (_, index) => comment(11 + index, `remark ${index}`)));
    item.play(comment(200, '@loop-bot now'));
    expect([item.texts().length, item.texts()[0]]).toEqual([101, 'remark 3']);
    expect(item.all('message')[1].text).toMatch(/^3 earlier comments/);
  });
});

describe('a start that chooses', () => {
  const routing = {
    model: 'large',
    choices: { models: { claude: ['Small[1m]'], codex: ['mini'] }, baseBranches: ['develop', 'release/*'] },
  };
  const startedBy = (body) => scene(routing).play(comment(1, body));

  test.each([
    ['', ['claude', 'large', undefined]],
    [' agent=codex', ['codex', undefined, undefined]],
    [' agent=codex model=mini base=release/1.2', ['codex', 'mini', 'release/1.2']],
    [' Agent = CODEX, Base: Develop.', ['codex', undefined, 'develop']],
    [' model="small[1m]" and keep it short', ['claude', 'Small[1m]', undefined]],
    [' with agent=codex please', ['codex', undefined, undefined]],
    ['\r\nagent=codex\r\nbase=develop\r\n\r\nSet model=User in the form.', ['codex', undefined, 'develop']],
  ])('the-loop start%j gets %j', (options, expected) => {
    const { harness, model, baseBranch } = startedBy(`the-loop start${options}`).record.session;
    expect([harness, model, baseBranch]).toEqual(expected);
  });

  test.each([
    ['agent=cursor', '`agent` can be `claude`, `codex` here.'],
    ['agent=codx', 'Did you mean `codex`?'],
    ['agent=', '`agent` can be'],
    ['agent=`codex`', '`agent` can be'],
    ['model=mini', '`model` can be `large`, `Small[1m]` here.'],
    ['agent=codex model=--yolo', '`model` can be `mini` here.'],
    ['base=release/../x', '`base` can be `develop`, `release/*` here.'],
    ['base=release/*', '`base` can be'],
    ['base=release/$(id)', '`base` can be'],
    ['agent=codex agent=claude', 'given twice'],
    ['agent=codex sandbox=off', 'the only options are'],
    ['agnet=codex', 'options'],
  ])('%s starts nothing, and says why', (options, why) => {
    const item = startedBy(`the-loop start ${options}`);
    expect([item.status(), bodies(item)]).toEqual(['none', [expect.stringContaining(why)]]);
  });

  test('whatever is written, only what the config names is chosen, and no answer repeats it', () => {
    const value = fc.oneof(
      fc.constantFrom('codex', 'mini', 'develop'),
      fc.string().map((text) => `zq${text}`),
      fc.string().map((text) => `release/zq${text}`),
    );
    fc.assert(
      fc.property(fc.array(fc.tuple(fc.constantFrom('agent', 'model', 'base'), value), { maxLength: 3 }), (pairs) => {
        const item = startedBy(`the-loop start ${pairs.map((pair) => pair.join('=')).join(' ')}`);
        const { harness = 'claude', model = '', baseBranch = '' } = item.record?.session ?? {};
        expect(`${harness} ${model} ${baseBranch}`).toMatch(
          /^(claude (large)?|codex (mini)?) (develop|release\/[\w.+-]+)?$/,
        );
        expect(bodies(item).join()).not.toContain('zq');
      }),
      { seed: 1, numRuns: 200 },
    );
  });

  test('an open session keeps its choices', () => {
    const item = startedBy('the-loop start agent=codex').play(
      comment(2, 'the-loop start agent=codex'),
      comment(3, 'the-loop start agent=claude'),
    );
    expect([item.record.session.harness, bodies(item)]).toEqual([
      'codex',
      [expect.stringContaining('`the-loop stop` first')],
    ]);
  });
});

test("help lists this repository's commands and choices, and neither it nor status costs a turn", () => {
  const item = started({ control: { keywords: { stop: '/halt', cleanup: '' } }, choices: { agents: ['codex'] } });
  item.play(comment(11, 'The-Loop help'), comment(12, 'the-loop status'));
  const [help, status] = bodies(item);
  for (const keyword of Object.values(item.given.config.routing.control.keywords))
    if (keyword && keyword !== 'the-loop contribute') expect(help).toContain(`\`${keyword}\`: `);
  expect(help).toContain('`agent=`: `claude`, `codex`');
  expect(help).not.toMatch(/cleanup|contribute/);
  expect([status, item.texts()]).toEqual([expect.stringContaining('claude'), []]);
  expect(bodies(scene().play(comment(1, 'the-loop status')))).toEqual([expect.stringContaining('has no session')]);
  expect(item.play(comment(13, 'the-loop help me with the tax')).texts()).toEqual(['the-loop help me with the tax']);
});

test.each([
  ['the-loop strat', 'start'],
  ['the-loop strat agent=codex', 'start'],
  ['the-loop strat with the tax first', 'start'],
  ['Thanks!\r\ntheloop stop', 'stop'],
  ['/the loop pause', 'pause'],
  ['the-loop: resume', 'resume'],
  ['the-loop clean up', 'cleanup'],
  ['the-loop stauts', 'status'],
  ['the-loop starts a session for each ticket', undefined],
  ['The loop stops too early here', undefined],
  ['> the-loop strat\n\nA typo?', undefined],
  ['```\nthe-loop strat\n```', undefined],
  ['the-loop is great', undefined],
])('%j is a near miss of %s', (body, command) => {
  const item = scene().play(comment(1, body), comment(2, body, { by: OUTSIDER }));
  expect(bodies(item)).toEqual(command ? [expect.stringContaining(`Did you mean \`the-loop ${command}\`?`)] : []);
  expect(item.status()).toBe('none');
});

describe('a group', () => {
  const routing = { authorizedUsers: ['maintainer', 'team:acme/devs', 'role:write'], approvers: ['team:acme/leads'] };
  const roster = (ids, readAt = 1_000_000, unsure = undefined) => ({ ids, readAt, unsure });
  function lacking(event, rosters, isWalking = false) {
    const settings = settingsFor(scene(routing).given.config, event.item);
    return groupsLacking(event, 1_000_000, { settings, isWalking, rosters: new Map(Object.entries(rosters)) });
  }

  test('is waited for only while it could change the answer', () => {
    const said = comment(1, 'hello', { by: OUTSIDER });
    expect(lacking(said, {})).toEqual(['team:acme/devs', 'role:write']);
    expect(lacking(said, { 'team:acme/devs': roster([OUTSIDER.id]) })).toEqual([]);
    expect(lacking(said, { 'team:acme/devs': roster([OUTSIDER.id], 900_000), 'role:write': roster([]) })).toEqual([
      'team:acme/devs',
    ]);
    const unsure = {
      'team:acme/devs': roster([]),
      'role:write': roster([], 1_000_000, { ids: [OUTSIDER.id], why: '' }),
    };
    expect([lacking(said, unsure), lacking(comment(1, 'hello', { by: US }), unsure)]).toEqual([['role:write'], []]);
    expect(lacking(comment(1, 'Approved'), {})).toEqual([]);
    expect(lacking(comment(1, 'Approved'), {}, true)).toEqual(['team:acme/leads']);
    expect(lacking(comment(1, 'the-loop stop'), {}, true)).toEqual([]);
    expect(lacking(state(1, 'closed', { by: OUTSIDER }), {})).toEqual([]);
  });

  test.each([
    [{}, 'active'],
    [{ sandbox: { enabled: false } }, 'none'],
    [{ passEnv: ['GH_TOKEN'] }, 'none'],
  ])('vouches for our own account only while no agent can post with it: %j', (more, status) => {
    const item = scene({ ...routing, ...more });
    Object.assign(item.given, {
      rosters: new Map([['role:write', roster([US.id])]]),
      accounts: new Map([['github.com', US.id]]),
    });
    expect(item.play(comment(1, 'the-loop start', { by: US })).status()).toBe(status);
  });
});

test('someone who is not authorized may be told of a command or a review, and of nothing else', () => {
  const review = { ...comment(12, 'No', { by: OUTSIDER }), reviewId: '5' };
  expect(toldIfColleague(scene().play(review))).toEqual([]);
  const item = started().play(
    comment(11, 'I see this too', { by: OUTSIDER }),
    comment(11, 'the-loop stop', { by: BOT }),
  );
  expect(toldIfColleague(item)).toEqual([]);
  item.play(review, comment(13, 'the-loop stop', { by: OUTSIDER }));
  expect([toldIfColleague(item).length, item.status(), bodies(item)]).toEqual([2, 'active', []]);
});
