import { expect, test } from 'vitest';
import { githubWebhook } from '../../libs/platform/github/webhook.ts';
import { formatRef, parseRef } from '../../libs/platform/refs.ts';
import { scene } from '../dispatcher/scene.ts';
import { EXAMPLES, examplesOf } from './examples.ts';

const CHANGES = ['opened', 'reopened', 'closed', 'deleted', 'transferred', 'labeled', 'unlabeled', 'assigned'];
const ACTED_ON = {
  issues: CHANGES,
  pull_request: CHANGES,
  issue_comment: ['created', 'deleted'],
  pull_request_review: ['submitted'],
  pull_request_review_comment: ['created', 'deleted'],
};

const translated = (event, payload) =>
  githubWebhook.translate(payload, { source: 'gh-webhook', deliveryId: 'guid', event, action: payload.action }, 1000);

test.each(EXAMPLES)('example %# is translated and decided: $event $payload.action', ({ event: name, payload }) => {
  const { outcome, event } = translated(name, payload);
  const hasFailed = ['failure', 'startup_failure', 'action_required'].includes(
    payload[name]?.conclusion ?? payload.state,
  );
  const hasMoved = name === 'pull_request' && ['synchronize', 'edited'].includes(payload.action);
  const hasPassed = name !== 'check_run' && (payload[name]?.conclusion ?? payload.state) === 'success';
  const otherwise = hasFailed || hasPassed || hasMoved || payload.action === 'dismissed' ? 'checks' : 'ignored';
  const isEdit = name !== 'pull_request' && Boolean(payload.changes?.body ?? payload.changes?.title);
  expect(outcome).toBe(isEdit || ACTED_ON[name]?.includes(payload.action) ? 'event' : otherwise);
  if (!event) return;
  const { number } = payload.issue ?? payload.pull_request;
  expect(parseRef(formatRef(event.item))).toMatchObject({ repo: payload.repository.name, number });
  expect(JSON.stringify(event)).not.toContain('avatar_url');
  const authorizedUsers = [`id:${event.actor.id}`];
  const item = scene({ authorizedUsers, spawnOnUnmatched: 'always', control: { requireStartCommand: false } });
  expect(item.play(event).all('audit')).not.toEqual([]);
});

test("an enterprise host comes from the repository's address", () => {
  const payload = structuredClone(examplesOf('issue_comment').find(({ action }) => action === 'created'));
  payload.repository.html_url = 'https://GHE.example.com:8443/acme/shop';
  expect(translated('issue_comment', payload).event.item.host).toBe('ghe.example.com:8443');
});

test.each(['deleted', 'transferred'])('an issue that is %s closes now, however long ago it was updated', (action) => {
  const payload = examplesOf('issues').find((each) => each.action === action);
  expect(translated('issues', payload).event).toMatchObject({ change: 'closed', at: 1000 });
});
