import { expect, test } from 'vitest';
import { isPlaceholder } from '../../libs/process/gate/results.ts';
import { CHECKLIST_MARKER, checklistText, readSelection } from '../../libs/process/words/checklist.ts';
import { readAnswer, readVerdict, signsOffSecurity } from '../../libs/process/words/read-verdict.ts';

test.each([
  'approved',
  '**Approved.**',
  'LGTM 👍',
  'Looks good to me, thanks',
  'I approve',
  'LGTM, no concerns',
  'ship it! Nice unit tests',
  'Thanks for making the changes requested. LGTM',
  'This pull request changes little. Approved',
])('%j approves', (body) => expect(readVerdict(body)).toBe('approved'));

test.each([
  ...['not approved', 'approved?', 'not\napproved', 'unapproved', "I don't think it looks good", 'Is this approved'],
  ...[
    '> approved',
    '`approved`',
    '~~approved~~',
    '<!-- approved -->',
    'approved once CI passes',
    'LGTM, if tests pass',
  ],
  ...[
    'Approved: no',
    'The old design was approved',
    'no changes requested',
    'Looks good. Do not merge',
    'Bad input is rejected',
  ],
  ...['Approved: false', 'Approve 👎', 'Approve-button is broken', 'Changes requested earlier are in'],
  ...[
    'Looks good:\n- the API\n\nNeeds work:\n- the rest',
    'LGTM. Please wait for Dana',
    'LGTM. Fix the typo before merging',
  ],
])('%j opens no gate', (body) => expect(readVerdict(body, 'commented')).toBe('unclear'));

test.each([
  'Changes requested: say how tax is rounded',
  'Changes requested in the API section',
  "Sorry, I'm requesting changes",
  'I have to request changes here',
  'Good start but changes requested',
  '❌ Changes requested',
  'Rejected',
])('%j sends the work back', (body) => expect(readVerdict(body)).toBe('changes-requested'));

test.each(['LGTM, could you rename it some day?', "Didn't run it but looks good", 'No objections so approving'])(
  'an approving review that says %j approves',
  (body) => expect(readVerdict(body, 'approved')).toMatch(/^approved/),
);

test("a review's state decides, unless its words deny it", () => {
  expect(readVerdict('', 'APPROVED')).toBe('approved');
  expect(readVerdict('one nit', 'approved')).toBe('approved-with-comments');
  expect(readVerdict('lgtm', 'changes_requested')).toBe('changes-requested');
  expect(readVerdict('lgtm', 'dismissed')).toBe('unclear');
  for (const body of ['not approved', 'approved?', "I can't approve this yet"])
    expect(readVerdict(body, 'approved')).toBe('unclear');
  expect(readVerdict('Looks good, but please change the name')).toBe('changes-requested');
});

test('a security sign-off needs its own words', () => {
  const given = [
    'Security sign-off',
    'LGTM, security sign-off',
    'Security sign-off: granted ✅',
    'Security sign-off. I read it',
  ];
  const tails = ['?', ': pending', ': rejected', ': TODO', ' ❌', ', please', ' - @dana take a look'];
  const others = ['approved', 'no security sign-off', ...tails.map((tail) => `security sign-off${tail}`)];
  expect([...given, ...others].filter(signsOffSecurity)).toEqual(given);
});

test('rows in the reply replace the checklist, unless they are quoted', () => {
  const checklist = checklistText('go').replace('[x] `design`', '[ ] `design`');
  expect(checklist).toContain(CHECKLIST_MARKER);
  expect(readSelection('go\n> - [ ] evidence', checklist)).toEqual({ skips: ['design'], optIns: [], refused: [] });
  expect(readSelection('go\n* [ ] evidence\n- [X] design-critic-review\n- [ ] complete', checklist)).toEqual({
    skips: ['evidence'],
    optIns: ['design-critic-review'],
    refused: ['complete'],
  });
});

test.each([
  ['near-miss', 'human-approval', ['Approved, no changes needed', 'approved once CI passes', 'Go ahead', '👍', 'OK.']],
  ['near-miss', 'sign-off', ['approved', 'Signed off']],
  [
    'nothing',
    'human-approval',
    [
      'not approved',
      'Is this approved?',
      'OK, why is tax added twice',
      'waive 2 if it is slow',
      'Should I withdraw my approval?',
    ],
  ],
  ['nothing', undefined, ['Go ahead', 'Please change the name']],
  ['objection', undefined, ['Changes requested: round up']],
  ['withdrawal', undefined, ['I withdraw my approval', "I'm retracting my security sign-off.", 'Approval withdrawn']],
  ['waiver', undefined, ['waive finding 2', 'Waive findings 2, 3 and 4.', 'I waive #2: it is only a test']],
])('%s at the gate %s: %j', (kind, gate, bodies) => {
  expect(bodies.filter((body) => readAnswer(body, undefined, gate).kind !== kind)).toEqual([]);
});

test('results that only say that nothing has run are told from real ones', () => {
  const empty = [
    'Nothing has run yet.',
    '_Not run yet_',
    'TBD',
    'No tests have been run. The code comes first.',
    "The checks haven't been executed.",
    'To be filled in at verification.',
    '- pending',
  ];
  const real = [
    '`npm test`: 12 passed. Skipped: none.',
    'All 12 passed.\nThe load test was not run.',
    'I opened the page and the total was 12.50.',
  ];
  expect([...empty, ...real].filter(isPlaceholder)).toEqual(empty);
});
