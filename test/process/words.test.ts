import { expect, test } from 'vitest';
import { CHECKLIST_MARKER, checklistText, readSelection } from '../../libs/process/words/checklist.ts';
import { readVerdict, signsOffSecurity } from '../../libs/process/words/read-verdict.ts';

test.each([
  'approved',
  '**Approved.**',
  'LGTM 👍',
  'Looks good to me, thanks',
  'I approve',
  'LGTM, no concerns',
  'ship it! Nice unit tests',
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
])('%j opens no gate', (body) => expect(readVerdict(body, 'commented')).toBe('unclear'));

test("a review's state decides, unless its words deny it", () => {
  expect(readVerdict('', 'APPROVED')).toBe('approved');
  expect(readVerdict('one nit', 'approved')).toBe('approved-with-comments');
  expect(readVerdict('lgtm', 'changes_requested')).toBe('changes-requested');
  expect(readVerdict('lgtm', 'dismissed')).toBe('unclear');
  expect(readVerdict('not approved', 'approved')).toBe('unclear');
  expect(readVerdict('Looks good, but please change the name')).toBe('changes-requested');
});

test('a security sign-off needs its own words', () => {
  const said = [
    'Security sign-off',
    'approved',
    'security sign-off?',
    'no security sign-off',
    'security sign-off: pending',
  ];
  expect(said.filter(signsOffSecurity)).toEqual(['Security sign-off']);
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
