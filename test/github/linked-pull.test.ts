import { expect, test } from 'vitest';
import { findLinkedPull } from '../../services/admin/work-items/find.ts';

const place = (repo, number) => ({ provider: 'github', host: 'github.com', repoId: repo, owner: 'acme', repo, number });
const pulls = [place('site', 2), place('shop', 2), place('site', 3), place('site', 4), place('docs', 4)];
const record = { item: { ...place('shop', 1), kind: 'issue' }, pulls: pulls.map((place) => ({ place })) };

test.each([
  ['2', place('shop', 2)],
  ['#3', place('site', 3)],
  ['Acme/Site#2', place('site', 2)],
  ['https://github.com/acme/docs/pull/4', place('docs', 4)],
])('%s names a linked pull request', (text, expected) => {
  expect(findLinkedPull(record, text)).toEqual(expected);
});

test.each([
  ['4', 'several'],
  ['9', 'not linked'],
  ['other/shop#2', 'not linked'],
])('%s is refused', (text, reason) => {
  expect(() => findLinkedPull(record, text)).toThrow(reason);
});
