import fc from 'fast-check';
import { expect, test } from 'vitest';
import { verdictIn } from '../../libs/critics/findings.ts';
import { gateReportSchema } from '../../libs/domain/process/requests.ts';
import { processStateSchema } from '../../libs/domain/process/state.ts';
import { aboutNow } from '../../libs/process/engine/answers.ts';
import { startProcess, stepProcess } from '../../libs/process/engine/engine.ts';
import { riskTier } from '../../libs/process/engine/risk.ts';
import { checkWorkItem } from '../../libs/process/gate/check-work-item.ts';
import { evaluateGate } from '../../libs/process/gate/evaluate.ts';
import { graphStateText } from '../../libs/process/mirror/mirrors.ts';
import { parsePolicy } from '../../libs/process/policy.ts';
import { excusedNodes } from '../../libs/process/state.ts';
import { stamp } from '../../libs/text/marker.ts';
import { artifact, folderOf, pushedOf, SPEC } from './spec.ts';

const by = { kind: 'person', login: 'maintainer' };
const CRITIC = 'critics: [{name: second, harness: codex}]';

function begin(config = '', skips?: string[]) {
  const policy = parsePolicy(config);
  let heardAt = 0;
  const item = {
    ...startProcess('issue-1', 5000, policy),
    spec: { ...SPEC } as Record<string, string | undefined>,
    code: {} as Record<string, string>,
    pushed: (files = {}) => pushedOf({ ...item.spec, ...files }, item.code, policy),
    declare(tier?: number) {
      item.spec['requirements.md'] = SPEC['requirements.md'].replace('\n', tier ? `\nriskTier: ${tier}\n` : '\n');
    },
    step(input) {
      const { state, outputs, result } = stepProcess(item.state, { at: 5000, ...input }, policy);
      item.state = processStateSchema.parse(JSON.parse(JSON.stringify(state)));
      item.outputs.push(...outputs);
      return result;
    },
    say: (body, more = {}) =>
      item.step({
        type: 'feedback',
        by,
        body,
        writtenAt: 5000,
        heardAt: ++heardAt,
        about: aboutNow(item.state),
        ...more,
      }),
    look: () => item.step({ type: 'look', pushed: item.pushed() }),
    round: (findings) => item.step({ type: 'self-round', findings }),
    review(output, critic = 'second') {
      const shown = item.state.findings.map(({ number }) => number);
      const reviewed = item.pushed().heads[0].digests;
      return item.step({ type: 'critic-round', critic, verdict: verdictIn({ ok: true, output }), reviewed, shown });
    },
    claim(files = {}) {
      const gate = evaluateGate(folderOf({ ...item.spec, ...files }), excusedNodes(item.state));
      const report = { ...gate, pushed: item.pushed(files), pushedFindings: gate.findings };
      return item.step({ type: 'claim', node: item.state.node, report: gateReportSchema.parse(report) });
    },
    lastSaid: () => item.outputs.findLast(({ type }) => type === 'comment' || type === 'reply').text,
    /** Claims until something stops the agent. */
    work() {
      while (item.claim().status === 'pass');
      return [item.state.node, item.state.parked?.reason].join(' ').trim();
    },
    tier: () => riskTier(item.state, policy),
  };
  if (skips) item.step({ type: 'execute', by, body: skips.map((id) => `- [ ] ${id}`).join('\n'), checklist: '' });
  return item;
}

test('a work item walks from phase selection to complete, and its mirror satisfies check', () => {
  const item = begin(`reviews: {${CRITIC}}\nautonomy: {sensitivePaths: [src/auth/]}`);
  expect(item.work()).toBe('phase-selection selection');
  item.step({ type: 'execute', by, body: '', checklist: '- [ ] brainstorming' });
  expect(item.claim({ 'requirements.md': undefined }).status).toBe('block');
  expect(item.work()).toBe('requirements-approval approval');
  item.say('changes requested');
  expect(item.state.node).toBe('requirements-definition');
  item.work();
  item.say('', { reviewState: 'approved' });
  expect(item.work()).toBe('design-approval approval');
  item.say('lgtm');
  item.code = { 'src/auth/login.ts': 'one' };
  expect(item.work()).toBe('self-review');
  item.round([]);
  expect(item.work()).toBe('critic-review');
  expect(item.review('FINDING: a bug').reason).toBe('new-findings');
  item.code = { 'src/auth/login.ts': 'two' };
  expect(item.review('NO FINDINGS').reason).toBe('zero');
  expect(item.work()).toBe('security-review sign-off');
  expect(item.say('approved').status).toBe('ignored');
  item.say('security sign-off');
  expect(item.work()).toBe('human-approval approval');
  item.say('approved');

  expect(item.state).toMatchObject({ node: 'complete', signOff: { by: 'maintainer' } });
  expect(item.outputs.flatMap((output) => (output.type === 'phase' ? output.add : [])).join(' ')).toBe(
    'loop:phase-selection loop:requirements-definition loop:design loop:test-planning loop:tasks-breakdown loop:implementation loop:verification loop:needs-review loop:complete',
  );
  const folder = folderOf({ ...SPEC, 'graph-state.json': graphStateText(item.state) });
  expect(checkWorkItem('issue-1', folder, 'recomputed')).toMatchObject({ ok: true, currentNode: 'complete' });
});

test('nothing that an agent can send opens a gate', () => {
  const agent = { kind: 'agent' };
  const about = { gate: 'requirements-approval', request: 1 };
  const inputs = fc.constantFrom<object>(
    { type: 'feedback', by: agent, body: 'approved', writtenAt: 5000 },
    { type: 'feedback', by, body: stamp('approved'), writtenAt: 5000 },
    { type: 'feedback', by, body: 'approved', writtenAt: 4000 },
    { type: 'skip', by: agent, nodes: ['design'], reason: 'x' },
    { type: 'force', by: agent, to: 'complete', reason: 'x' },
    { type: 'self-round', findings: [] },
    { type: 'claim', node: 'requirements-approval', report: { findings: {} } },
    { type: 'claim', node: 'design', report: { findings: {} } },
  );
  const item = begin('', []);
  item.work();
  const before = item.state;
  const staysPut = fc.property(inputs, (input) => {
    item.step({ about, heardAt: 1, ...input });
    expect(item.state).toEqual(before);
  });
  fc.assert(staysPut, { seed: 7 });
});

test('an artifact that passed cannot be spoiled later, and a repeated block is escalated once', () => {
  const item = begin('workflow: {requireHumanReviewPerPhase: false}', ['brainstorming']);
  item.claim();
  expect(item.state.node).toBe('design');
  const statuses = [1, 2, 3].map(() => item.claim({ 'requirements.md': '' }).status);
  expect(statuses).toEqual(['block', 'escalated', 'escalated']);
  expect(item.outputs.filter((output) => 'event' in output && output.event === 'conflict-escalated')).toHaveLength(1);
  expect(item.claim().status).toBe('pass');
});

test.each([
  ['autonomy: {defaultTier: 2}', {}, 'complete'],
  ['', { tier: 1 }, 'human-approval approval'],
  [
    'autonomy: {defaultTier: 1, inferFromChange: false}',
    { code: { '.the-loop/harness-config.yaml': 'changed' } },
    'human-approval approval',
  ],
])('with %j and %j the agent gets as far as %s', (config, { tier, code = {} }, end) => {
  const item = begin(config, ['spec-chain', 'review-chain']);
  item.declare(tier);
  item.code = code;
  expect(item.work()).toBe(end);
});

test.each([
  ['app/(auth)/**', 'app/(auth)/login.ts'],
  ['app/[...slug]', 'app/[...slug]/page.ts'],
  ['db/**.sql', 'db/migrations/1.sql'],
  ['src\\auth\\**', 'src/auth/login.ts'],
  ['src/@(auth|pay)/**', 'src/pay/card.ts'],
])('the sensitive path %s covers %s', (glob, path) => {
  const item = begin(JSON.stringify({ autonomy: { sensitivePaths: [glob] } }), []);
  const tiers = ['src/cart.ts', path].map((changed) => {
    item.code = { [changed]: 'changed' };
    item.claim();
    return item.tier();
  });
  expect(tiers).toEqual([3, 4]);
});

test('a lower tier counts once a person has approved the spec, and tier 5 always needs that approval', () => {
  const item = begin('', []);
  item.declare(2);
  item.work();
  expect(item.tier()).toBe(3);
  item.say('approved');
  expect(item.tier()).toBe(2);
  expect(begin('workflow: {requireHumanReviewPerPhase: false}\nautonomy: {defaultTier: 5}', []).work()).toBe(
    'requirements-approval approval',
  );
});

test('a tier 5 that is declared late takes the work back to the approvals that it went without', () => {
  const item = begin('workflow: {requireHumanReviewPerPhase: false}', ['brainstorming']);
  expect(item.work()).toBe('self-review');
  item.round([]);
  item.declare(5);
  expect(item.claim()).toMatchObject({ status: 'wait', reason: 'approval' });
  expect(item.work()).toBe('requirements-approval approval');
  item.say('approved');
  expect(item.work()).toBe('design-approval approval');
  item.say('approved');
  expect(item.work()).toBe('security-review sign-off');
});

test('a tier that the agent raised stays up until a person approves a lower one', () => {
  const item = begin('workflow: {requireHumanReviewPerPhase: false}', ['brainstorming']);
  item.declare(5);
  item.work();
  item.say('changes requested');
  item.declare();
  expect(item.work()).toBe('requirements-approval approval');
  expect(item.outputs.findLast(({ type }) => type === 'comment').text).toContain('asks for tier 3');
  item.say('approved');
  expect(item.tier()).toBe(3);
});

test('skipping the security review does not skip the sign-off, and requested changes void one', () => {
  const skipping = begin('autonomy: {defaultTier: 4}', ['spec-chain', 'review-chain']);
  skipping.work();
  skipping.say('approved');
  expect(skipping.work()).toBe('human-approval sign-off');
  skipping.say('security sign-off');
  expect(skipping.state.node).toBe('complete');

  const item = begin('autonomy: {defaultTier: 4}', ['spec-chain', 'self-review']);
  item.work();
  item.say('security sign-off');
  item.work();
  item.say('please change the name');
  expect(item.work()).toBe('security-review sign-off');
});

test('only rounds of available critics count, and a repeated finding goes to a person', () => {
  const item = begin(`reviews: {${CRITIC}, criticReviewCount: 3, stopOnNoNewFindings: false}`, [
    'spec-chain',
    'self-review',
  ]);
  item.work();
  expect(item.round([]).status).toBe('refused');
  expect(item.review('I cannot review this.').messages).toEqual(['0 of 3 critic review rounds are recorded']);
  item.review('FINDING: a.ts:3 leaks');
  expect(item.review('FINDING: A.ts:9 leaks.').reason).toBe('escalated');
  expect(item.work()).toBe('critic-review escalation');
  item.say('changes requested');
  item.code = { 'a.ts': 'mended' };
  item.review('NO FINDINGS');
  expect(item.claim().status).toBe('pass');
});

test('a person who wants the rounds to go on gets another, although the count is met', () => {
  const item = begin('reviews: {selfReviewCount: 2}', ['spec-chain']);
  item.work();
  item.round(['it leaks']);
  item.round(['it leaks']);
  item.say('changes requested');
  expect(item.claim().messages).toEqual([expect.stringContaining('another round')]);
  item.round([]);
  expect(item.claim().status).toBe('pass');
});

test('a person is asked when the critic stays unavailable', () => {
  const item = begin(`reviews: {${CRITIC}}`, ['spec-chain', 'self-review']);
  item.work();
  expect([1, 2, 3].map(() => item.review('').status)).toEqual(['pass', 'pass', 'escalated']);
  item.say('approved');
  expect(item.claim().status).toBe('pass');
});

test('skip takes only nodes ahead, force moves anywhere, and both are audited', () => {
  const item = begin('', []);
  const skip = (...nodes) => item.step({ type: 'skip', by, nodes, reason: 'small' });
  expect(skip('brainstorming', 'complete', 'nope')).toMatchObject({ status: 'refused', messages: { length: 3 } });
  expect(skip('review-chain').status).toBe('pass');
  item.step({ type: 'force', by, to: 'implementation', reason: 'urgent' });
  expect(item.claim({ 'tasks.md': undefined, 'design.md': undefined }).status).toBe('pass');
  const audited = item.outputs.flatMap((output) =>
    output.type === 'audit' && output.fields.actor ? output.event : [],
  );
  expect(audited).toEqual(['graph.skips_declared', 'graph.forced']);
});

test('choosing the phases again replaces the earlier choice', () => {
  const item = begin('', ['design']);
  item.step({ type: 'skip', by, nodes: ['evidence'], reason: 'small' });
  item.step({ type: 'force', by, to: 'phase-selection', reason: 'it needs a design after all' });
  item.step({ type: 'execute', by, body: '', checklist: '- [x] design' });
  expect(Object.keys(item.state.skips)).toEqual(['evidence']);
});

function atTheCritic(more = '') {
  const item = begin(`reviews: {${CRITIC}}\n${more}`, ['spec-chain', 'self-review']);
  item.code = { 'db.ts': 'unsafe' };
  item.work();
  return item;
}

test('a finding is closed only by its own critic or by name, and only in work that has changed', () => {
  const item = atTheCritic();
  const open = () => item.state.findings.map(({ number }) => number);
  item.review('FINDING: it injects\nFINDING: it leaks');
  item.review('FIXED: 1\nNO FINDINGS');
  expect([item.claim().status, open()]).toEqual(['block', [1, 2]]);
  item.code = { 'db.ts': 'safer' };
  expect(item.review('FIXED: 1\nNO FINDINGS', 'linter').status).toBe('escalated');
  expect(open()).toEqual([2]);
  expect(item.say('waive finding 7').reason).toBe('no-such-finding');
  item.say('Waive finding 2: the buffer is pooled');
  expect(item.work()).toBe('human-approval approval');
  expect(item.lastSaid()).toMatch(/No finding is open.*2\. it leaks \(waived by maintainer\)/s);
});

test('code that changes after the last round gets another, or else the person is told', () => {
  const item = atTheCritic();
  item.review('NO FINDINGS');
  item.code = { 'db.ts': 'swapped' };
  expect(item.claim().messages).toEqual([expect.stringContaining('has changed since the last round')]);
  item.review('NO FINDINGS');
  item.claim();
  item.code = { 'db.ts': 'swapped again', 'README.md': 'one' };
  expect(item.work()).toBe('critic-review');
  item.review('NO FINDINGS');
  item.code['README.md'] = 'two';
  expect(item.work()).toBe('human-approval approval');
  item.code['db.ts'] = 'swapped late';
  item.look();
  expect(item.lastSaid()).toContain('has changed since a critic last saw it');
});

test('with no final approval, a push after complete goes back to the critic', () => {
  const item = atTheCritic('autonomy: {defaultTier: 2}');
  item.review('NO FINDINGS');
  expect(item.work()).toBe('complete');
  item.code = { 'db.ts': 'swapped' };
  item.look();
  expect(item.work()).toBe('critic-review');
  item.review('NO FINDINGS');
  expect(item.work()).toBe('complete');
});

test('a sign-off that the tier calls for is of all the code, and one that a path calls for is of that path', () => {
  const after = (config, change) => {
    const item = begin(config, ['spec-chain', 'self-review']);
    item.code = { 'auth/a.ts': 'one', 'cart.ts': 'one' };
    item.work();
    item.say('security sign-off');
    Object.assign(item.code, change);
    item.work();
    item.say('approved');
    return item.work();
  };
  const [byTier, byPath] = ['autonomy: {defaultTier: 4}', 'autonomy: {sensitivePaths: [auth]}'];
  expect([after(byTier, { 'README.md': 'x' }), after(byPath, { 'cart.ts': 'two' })]).toEqual(['complete', 'complete']);
  for (const [config, path] of [
    [byTier, 'cart.ts'],
    [byPath, 'auth/a.ts'],
    [byPath, 'auth/b.md'],
  ])
    expect(after(config, { [path]: 'two' })).toBe('human-approval sign-off');
});

test('verification leaves the plan approved, but must change its results, and a dropped check does not', () => {
  const plan = (boxes, results) =>
    `${artifact('Verification environment', 'Evidence plan')}\n## Test matrix\n\n${boxes}\n\n## Verification results\n\n${results}\n`;
  const item = begin('', ['requirements-approval', 'review-chain']);
  item.spec['testing-plan.md'] = plan('- [ ] sums\n- [ ] tax', 'Awaiting the code.');
  item.work();
  item.say('approved');
  item.spec['testing-plan.md'] = plan('- [x] sums\n- [x] tax', 'Awaiting the code.');
  expect(item.work()).toBe('verification');
  item.spec['testing-plan.md'] = plan('- [x] sums\n- [x] tax', '`npm test`: 2 passed');
  expect(item.work()).toBe('human-approval approval');
  item.spec['testing-plan.md'] = plan('- [x] sums', '`npm test`: 1 passed');
  item.look();
  expect(item.work()).toBe('design-approval approval');
});

test("an objection to a spec that was just approved takes it back, and another's approval does not overrule it", () => {
  const item = begin('', ['brainstorming']);
  const second = { by: { kind: 'person', login: 'second' } };
  item.work();
  item.say('approved');
  item.say('Please change the font too', second);
  expect(item.state.node).toBe('design');
  item.say('', { ...second, reviewState: 'changes_requested' });
  expect(item.work()).toBe('requirements-approval approval');
  item.say('approved');
  expect([item.work(), item.lastSaid()]).toEqual([
    'requirements-approval approval',
    expect.stringContaining('second requested changes'),
  ]);
  item.say('approved', second);
  expect(item.state.node).toBe('design');
  item.say('I withdraw my approval', second);
  expect(item.state.node).toBe('design');
  item.say('I withdraw my approval: the design shows that it cannot work.');
  expect(item.work()).toBe('requirements-approval approval');
});

test('a force to complete is of the work as it was', () => {
  const item = begin('autonomy: {defaultTier: 4}', []);
  item.step({ type: 'force', by, to: 'complete', reason: 'urgent' });
  item.look();
  expect(item.state.node).toBe('complete');
  item.code = { 'late.ts': 'one' };
  item.look();
  expect(item.work()).toBe('human-approval approval');
});

test("an earlier release's walk goes on: its spec stays approved, and its final approval is asked for once more", () => {
  const asStored = ({ heads, approvals, objections, asked, findings, lastFinding, ...earlier }) =>
    processStateSchema.parse(earlier);
  const item = begin('', ['brainstorming', 'review-chain']);
  item.work();
  item.say('approved');
  item.work();
  item.state = asStored(item.state);
  item.look();
  item.say('approved');
  expect(item.work()).toBe('human-approval approval');
  item.say('approved');
  item.state = asStored(item.state);
  item.look();
  expect(item.work()).toBe('human-approval approval');
  item.say('approved');
  expect(item.state.node).toBe('complete');
  item.spec['design.md'] += 'More.';
  item.look();
  expect(item.work()).toBe('design-approval approval');
});

test('a plan cannot hide its checks from its approval under the heading of its results', () => {
  const item = begin('', ['requirements-approval']);
  item.spec['testing-plan.md'] = artifact('Test matrix', 'Verification environment', 'Evidence plan').replace(
    '\n## ',
    '\n# Verification results\n\n## ',
  );
  item.work();
  item.say('approved');
  item.spec['testing-plan.md'] = item.spec['testing-plan.md'].replace('Text.', 'None.');
  expect(item.work()).toBe('design-approval approval');
});
