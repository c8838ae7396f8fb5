import { expect, test } from 'vitest';
import {
  BOT,
  circumstances,
  comment,
  label,
  MAINTAINER,
  operator,
  scene,
  started,
  state,
} from '../dispatcher/scene.ts';
import { news, SECOND, world } from './world.ts';

const config = (text = '') => news({ kind: 'harness-config', generation: 1, text });
const request = (fields) => news({ kind: 'request', requestId: 'r', request: fields });
const force = (to) => request({ verb: 'force', by: 'operator', to, reason: 'to get there' });
const questions = (item) => item.all('lookup').flatMap(({ question }) => question ?? []);
const lastNotice = (item) => item.all('notice').at(-1).content.body;

test('with the graph off, no config is asked for or used', () => {
  const item = started({ graph: { enabled: false } }).play(config());
  expect(item.all('lookup').map(({ configFrom }) => configFrom)).toEqual([undefined]);
  expect(started().all('lookup')).toMatchObject([{ configFrom: { repo: 'shop' } }]);
  expect(item.record.process).toBeUndefined();
});

test("the operator's spec folder replaces the repository's", () => {
  const item = started({ graph: { specDir: 'plans' } }).play(config('workflow: {specDir: specs}'));
  expect(item.record.process.policy.specDir).toBe('plans');
});

test('a comment is delivered although the process fails on it', () => {
  const item = started().play(config(), force('design-approval'));
  item.record.process.state.node = 'unknown-to-this-version';
  item.play(comment(2000, 'changes requested'));
  expect(item.texts()).toEqual(['changes requested']);
  expect(item.all('audit', 'event').at(-1).event).toBe('graph.link_failed');
});

const atTheEnd = (config = '', routing = {}) => {
  const w = world(config, routing).choose('spec-chain', 'review-chain');
  expect(w.work()).toBe('human-approval approval');
  return w;
};

test('neither an authorized bot nor a remark on one line answers a gate', () => {
  const w = atTheEnd('', { authorizedUsers: ['maintainer', BOT.login] });
  w.say('approved', { by: BOT });
  w.say('looks good', { comment: { kind: 'review-comment', id: '1', nodeId: 'line', url: '' } });
  expect(w.settle()).toBe('human-approval approval');
  expect(w.item.texts().slice(-2)).toEqual(['approved', 'looks good']);
  w.say('approved');
  expect(w.settle()).toBe('complete');
});

test('a checklist that was edited after the execute, or cannot be read, freezes nothing', () => {
  const item = started().play(config(), comment(2000, 'the-loop execute'));
  const [{ execute }] = questions(item);
  item.play(news({ kind: 'checklist', execute, checklist: { body: '- [ ] design', editedAt: 2_005_000 } }));
  expect(lastNotice(item)).toContain('was edited after');
  item.play(news({ kind: 'checklist', execute, error: 'GitHub answered 403' }));
  expect(lastNotice(item)).toContain('GitHub answered 403');
  expect(item.record.process.state.parked.reason).toBe('selection');
});

test('the phases can be chosen while command keywords are off', () => {
  const item = scene({ control: { enabled: false } }).play(label(10, true), config());
  expect(questions(item.play(comment(2000, 'the-loop execute')))).toMatchObject([{ kind: 'checklist' }]);
});

test.each([
  ['the sandbox is off', { sandbox: { enabled: false } }, {}, 'the agent can post with'],
  ['the token is passed in', { passEnv: ['GH_TOKEN'] }, {}, 'the agent can post with'],
  ['others are the approvers', { approvers: ['second'] }, {}, 'not among'],
  ['the comment was found already edited', {}, { isEdited: true }, 'was edited'],
])("the token's account cannot approve when %s", (_when, routing, more, why) => {
  const w = atTheEnd();
  w.item.given.config = circumstances({ authorizedUsers: ['maintainer', 'second'], ...routing }).config;
  w.item.given.accounts = new Map([['github.com', MAINTAINER.id]]);
  w.say('approved', more);
  expect([w.settle(), w.posted().at(-1)]).toEqual(['human-approval approval', expect.stringContaining(why)]);
  w.say('approved', { by: SECOND });
  expect(w.settle()).toBe('complete');
});

test('nor can the login that the machine of an agent without a sandbox has', () => {
  const w = Object.assign(atTheEnd(), { agentLogin: 'Second' });
  w.say('approved', { by: SECOND });
  expect([w.settle(), w.posted().at(-1)]).toEqual([
    'human-approval approval',
    expect.stringContaining('the agent can post with'),
  ]);
});

test('a sign-off has its own list of people, and who may not approve may not skip an approval', () => {
  const w = world('autonomy: {defaultTier: 4}', { approvers: ['second'], securityApprovers: ['maintainer'] });
  w.choose('spec-chain', 'review-chain', 'human-approval');
  for (const gate of ['requirements-approval', 'design-approval', 'human-approval']) {
    expect(w.work()).toBe(`${gate} approval`);
    w.say('approved', { by: SECOND });
  }
  w.settle();
  w.say('security sign-off', { by: SECOND });
  expect(w.settle()).toBe('human-approval sign-off');
  w.say('security sign-off');
  expect(w.settle()).toBe('complete');
});

test('an approval that is edited into something else is taken back, and one that is only polished is not', () => {
  const w = atTheEnd();
  const said = w.say('approved');
  w.settle();
  const edit = (body) => {
    w.remarks.set(said.comment.nodeId, { body });
    return w.send({ ...said, type: 'comment-edit', author: said.actor, body }).settle();
  };
  expect([edit('Approved, thanks'), edit('Not approved')]).toEqual(['complete', 'human-approval approval']);
});

test('an answer does not count while the remote cannot be read, and its author is told', () => {
  const w = atTheEnd();
  w.say('approved');
  w.turn('inbox');
  const { approval } = questions(w.item).at(-1);
  w.item.play(news({ kind: 'changed-files', approval, error: 'no route' }));
  expect([w.where(), w.posted().at(-1)]).toEqual(['human-approval approval', expect.stringContaining('Answer again')]);
  expect(questions(w.item).at(-1).notBefore).toBeGreaterThan(w.item.given.now);
});

test("without the checklist's history, its edits are known from webhooks or not at all", () => {
  const item = started().play(config());
  const body = `- [ ] design\n${item.record.process.checklistTag}`;
  const execute = () => {
    item.play(comment(2000, 'the-loop execute'));
    return item.play(news({ kind: 'checklist', execute: questions(item).at(-1).execute, checklist: { body } }));
  };
  expect(lastNotice(execute())).toMatch(/not known who edited.*- \[ \] design/s);
  item.play({ ...comment(1999, body), type: 'comment-edit', author: MAINTAINER });
  expect(Object.keys(execute().record.process.state.skips)).toEqual(['design']);
});

test('a reset or a close takes the success away from a pull request that is still open', () => {
  const ends = [operator(9000, { verb: 'reset' }), state(9000, 'closed')].map((event) => {
    const w = atTheEnd();
    w.say('approved');
    w.settle();
    w.item.play(event);
    return w.statuses().at(-1);
  });
  expect(ends).toMatchObject(Array(2).fill({ status: { state: 'pending' }, isOnlyIfOpen: true }));
});

test('someone who may not approve can still hold the work, and let it go', () => {
  const w = atTheEnd('', { approvers: ['maintainer'] });
  w.say('', { by: SECOND, reviewState: 'changes_requested' });
  w.work();
  w.say('approved');
  expect(w.settle()).toBe('human-approval approval');
  w.say('', { by: SECOND, reviewState: 'approved' });
  expect(w.settle()).toBe('complete');
});

test('a review approves its own pull request, and a comment approves all that the request listed', () => {
  const w = atTheEnd();
  const [own] = w.item.record.process.state.heads;
  const other = {
    ...own,
    commit: 'other',
    pull: { ...own.pull, number: 17 },
    digests: { code: 'its code', change: 'its change' },
  };
  const pushed = { heads: [own, other], since: {} };
  function answer(...said) {
    w.say(...said);
    w.turn('inbox');
    w.item.play(news({ kind: 'changed-files', approval: questions(w.item).at(-1).approval, pushed }));
    return w.where();
  }
  w.item.play(news({ kind: 'changed-files', pushed }));
  expect(w.posted().at(-1)).toMatch(/Pull request 16.*Pull request 17/s);
  expect([answer('', { reviewState: 'approved' }), answer('approved')]).toEqual([
    'human-approval approval',
    'complete',
  ]);
  expect(w.statuses().at(-1).heads).toHaveLength(2);
});

test.each([
  'the-loop interrupt\nI withdraw my approval',
  'the-loop interrupt changes requested',
  'the-loop deny abc12\nchanges requested',
  '@loop-bot I withdraw my approval',
  'Please change the rounding',
])('after the approval, %j counts, and reaches an agent that only hears mentions', (words) => {
  const w = atTheEnd('', { triggers: { mentionOnly: true } });
  w.item.given.rosters = new Map([['self', { ids: ['9'], login: 'loop-bot', readAt: 0 }]]);
  w.say('the-loop answer abc12 approved');
  expect(w.settle()).toBe('human-approval approval');
  w.say('@loop-bot approved');
  expect(w.settle()).toBe('complete');
  w.say(words);
  expect(w.settle()).not.toBe('complete');
  expect(w.item.texts().at(-1)).toBe(words);
});
