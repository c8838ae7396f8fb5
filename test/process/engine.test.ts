import fc from 'fast-check';
import { expect, test } from 'vitest';
import { gateReportSchema } from '../../libs/domain/process/requests.ts';
import { processStateSchema } from '../../libs/domain/process/state.ts';
import { startProcess, stepProcess } from '../../libs/process/engine/engine.ts';
import { riskTier } from '../../libs/process/engine/risk.ts';
import { checkWorkItem } from '../../libs/process/gate/check-work-item.ts';
import { evaluateGate } from '../../libs/process/gate/evaluate.ts';
import { graphStateText } from '../../libs/process/mirror/mirrors.ts';
import { parsePolicy } from '../../libs/process/policy.ts';
import { excusedNodes } from '../../libs/process/state.ts';
import { stamp } from '../../libs/text/marker.ts';
import { folderOf, SPEC } from './spec.ts';

const by = { kind: 'person', login: 'maintainer' };
const CRITIC = 'critics: [{name: second, harness: codex}]';

function begin(config = '', skips?: string[]) {
  const policy = parsePolicy(config);
  const item = {
    ...startProcess('issue-1', 5000, policy),
    facts: { changedPaths: [] } as object,
    step(input) {
      const { state, outputs, result } = stepProcess(item.state, { at: 5000, ...input }, policy);
      item.state = processStateSchema.parse(JSON.parse(JSON.stringify(state)));
      item.outputs.push(...outputs);
      return result;
    },
    say: (body, more = {}) => item.step({ type: 'feedback', by, body, writtenAt: 5000, ...more }),
    round: (findings, critic?) => item.step({ type: 'round', findings, critic }),
    claim(files = {}) {
      const report = { ...evaluateGate(folderOf({ ...SPEC, ...files }), excusedNodes(item.state)), ...item.facts };
      return item.step({ type: 'claim', node: item.state.node, report: gateReportSchema.parse(report) });
    },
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
  item.facts = { changedPaths: ['src/auth/login.ts'] };
  expect(item.work()).toBe('self-review');
  item.round([]);
  expect(item.work()).toBe('critic-review');
  expect([item.round(['a bug'], 'second').reason, item.round([], 'second').reason]).toEqual(['new-findings', 'zero']);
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
  const inputs = fc.constantFrom<object>(
    { type: 'feedback', by: agent, body: 'approved', writtenAt: 5000 },
    { type: 'feedback', by, body: stamp('approved'), writtenAt: 5000 },
    { type: 'feedback', by, body: 'approved', writtenAt: 4000 },
    { type: 'skip', by: agent, nodes: ['design'], reason: 'x' },
    { type: 'force', by: agent, to: 'complete', reason: 'x' },
    { type: 'round', findings: [] },
    { type: 'claim', node: 'requirements-approval', report: { findings: {} } },
    { type: 'claim', node: 'design', report: { findings: {} } },
  );
  const item = begin('', []);
  item.work();
  const before = item.state;
  const staysPut = fc.property(inputs, (input) => {
    item.step(input);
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
  ['', { declaredTier: 1 }, 'human-approval approval'],
  ['autonomy: {defaultTier: 2}', { changedPaths: undefined }, 'human-approval approval'],
  [
    'autonomy: {defaultTier: 1, inferFromChange: false}',
    { changedPaths: ['.the-loop/harness-config.yaml'] },
    'human-approval approval',
  ],
])('with %j and %j the agent gets as far as %s', (config, facts, end) => {
  const item = begin(config, ['spec-chain', 'review-chain']);
  Object.assign(item.facts, facts);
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
    item.facts = { changedPaths: [changed] };
    item.claim();
    return item.tier();
  });
  expect(tiers).toEqual([3, 4]);
});

test('a lower tier counts once a person has approved the spec, and tier 5 always needs that approval', () => {
  const item = begin('', []);
  Object.assign(item.facts, { declaredTier: 2 });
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
  Object.assign(item.facts, { declaredTier: 5 });
  expect(item.claim()).toMatchObject({ status: 'wait', reason: 'approval' });
  expect(item.work()).toBe('requirements-approval approval');
  item.say('approved');
  expect(item.work()).toBe('design-approval approval');
  item.say('approved');
  expect(item.work()).toBe('self-review');
});

test('a tier that the agent raised stays up until a person approves a lower one', () => {
  const item = begin('workflow: {requireHumanReviewPerPhase: false}', ['brainstorming']);
  Object.assign(item.facts, { declaredTier: 5 });
  item.work();
  item.say('changes requested');
  Object.assign(item.facts, { declaredTier: undefined });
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

test('only rounds of listed, available critics count, and a repeated finding goes to a person', () => {
  const item = begin(`reviews: {${CRITIC}, criticReviewCount: 3, stopOnNoNewFindings: false}`, [
    'spec-chain',
    'self-review',
  ]);
  item.work();
  expect(item.round([], 'friendly').reason).toBe('unknown-critic');
  expect(item.round([]).status).toBe('refused');
  expect(item.round('unavailable', 'second').messages).toEqual(['0 of 3 critic review rounds are recorded']);
  item.round(['a.ts:3 leaks'], 'second');
  expect(item.round(['A.ts:9 leaks.'], 'second').reason).toBe('escalated');
  expect(item.work()).toBe('critic-review escalation');
  item.say('changes requested');
  item.round([], 'second');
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
  expect([1, 2, 3].map(() => item.round('unavailable', 'second').status)).toEqual(['pass', 'pass', 'escalated']);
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
