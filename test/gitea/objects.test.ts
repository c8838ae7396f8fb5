import { expect, test } from 'vitest';
import { issueSchema, toSeen } from '../../libs/platform/gitea/objects.ts';

test.each([
  ['', 'maintainer'],
  ['stranger', undefined],
])('an issue whose original author is %j counts as written by %s', (original_author, login) => {
  const at = '2026-01-02T03:04:05Z';
  const issue = issueSchema.parse({
    ...{ number: 1, title: 'Title', body: 'Body', html_url: 'http://gitea.test/acme/shop/issues/1', state: 'open' },
    ...{ user: { id: 2, login: 'maintainer' }, original_author, created_at: at, updated_at: at },
  });
  const { author, ticket } = toSeen({ provider: 'gitea', host: 'gitea.test', owner: 'acme', repo: 'shop' }, issue);
  expect([author?.login, ticket.author]).toEqual([login, login]);
});
