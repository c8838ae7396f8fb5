import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { failureOf } from '../../libs/platform/errors.ts';
import { gitea as platform } from '../../libs/platform/gitea/platform.ts';
import { withLease } from '../../libs/store/polls.ts';
import { runCycle } from '../../services/ingest/poller/run-cycle.ts';
import { serve, useContexts } from '../github/context.ts';
import { type Gitea, startGitea } from '../support/gitea/gitea.ts';
import { withGitea } from './scene.ts';

withGitea('a real Gitea behind a proxy that fails', () => {
  const newContext = useContexts();
  let gitea: Gitea;
  beforeAll(async () => {
    gitea = await startGitea();
  });
  afterAll(() => gitea?.stop());

  /** `spoil` gives the reply in place of Gitea's, if any. */
  async function setUp(name, spoil) {
    const repo = await gitea.createRepo(`acme/${name}`, { labels: ['bug'] });
    const baseUrl = await serve(async ({ url, method, headers: { authorization } }, body) => {
      const headers = { authorization, 'content-type': 'application/json' };
      const answer = await fetch(gitea.url + url, { method, headers, body: body || undefined });
      const json = await answer.json();
      return spoil(url, json) ?? [answer.status, json, { 'x-total-count': answer.headers.get('x-total-count') ?? '' }];
    });
    const root = mkdtempSync(join(tmpdir(), 'loop-'));
    onTestFinished(() => rmSync(root, { recursive: true }));
    const sources = [{ provider: 'gitea', repos: [`acme/${name}`] }];
    const settings = { integrations: { gitea: { baseUrl } }, state: { root }, polling: { sources } };
    const { context, events } = await newContext({ ...settings, env: { GITEA_TOKEN: gitea.token } });
    const { store, lanes } = context;
    const cycle = { platform, sources: context.config().polling.sources, scope: 'all' } as const;
    async function heard() {
      const [id] = await lanes.inbox.pending.ids();
      return (await lanes.inbox.list(id, 100)).map(({ payload }) => payload.body ?? payload.label ?? payload.change);
    }
    return {
      repo,
      context,
      events,
      heard,
      poll: () => withLease(store, 'gitea', (lease) => runCycle(context, lease, cycle)),
    };
  }

  test('a listing that answers 502, or has a senseless entry, costs nothing else', async () => {
    let isBroken = true;
    const { repo, poll, heard, events } = await setUp('listing', (url, json) => {
      if (isBroken && url.includes('/issues/comments')) return [502, {}];
      if (url.includes('/issues/1/comments')) return [200, [{ id: 9 }, ...json]];
    });
    await poll();
    const issue = await repo.openIssue();
    await issue.label('bug');
    await issue.comment('hello');
    expect((await poll()).errors).toEqual([expect.stringContaining('its listing of comments fails')]);
    expect(await heard()).toEqual(['opened', 'bug', 'hello']);
    expect(await events('poll.item_error')).toMatchObject([{ error: expect.stringContaining('entry 9') }]);
    isBroken = false;
    expect(await poll()).toMatchObject({ events: 0, errors: [] });
  });

  test.each([200, 403, 404])('a page with status %i is no answer', async (status) => {
    const page = [status, Buffer.from('<html>Sign in</html>'), { 'content-type': 'text/html' }];
    const { context } = await setUp(`page-${status}`, () => page);
    const place = { provider: 'gitea', owner: 'acme', repo: `page-${status}`, number: 1 };
    const tracker = context.platforms.tracker(place);
    const readings = [
      () => tracker.post(place, 'hello'),
      () => tracker.react(place, undefined, 'eyes'),
      () => tracker.readComments(place),
      () => context.platforms.codeHost(place).readFile(place, 'absent.yaml'),
    ];
    for (const read of readings)
      expect(await read().catch(failureOf)).toEqual({ kind: 'transient', error: expect.stringContaining('any proxy') });
  });
});
