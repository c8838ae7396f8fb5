import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { gitea as platform } from '../../libs/platform/gitea/platform.ts';
import { withLease } from '../../libs/store/polls.ts';
import { runCycle } from '../../services/ingest/poller/run-cycle.ts';
import { useContexts } from '../github/context.ts';
import { type Gitea, startGitea } from '../support/gitea/gitea.ts';
import { until } from '../support/until.ts';
import { withGitea } from './scene.ts';

withGitea('what is large on a real Gitea', () => {
  const newContext = useContexts();
  let gitea: Gitea;
  beforeAll(async () => {
    gitea = await startGitea({ behind: {} });
  });
  afterAll(() => gitea?.stop());

  async function setUp(name: string) {
    const repo = await gitea.createRepo(`acme/${name}`);
    const root = mkdtempSync(join(tmpdir(), 'loop-'));
    onTestFinished(() => rmSync(root, { recursive: true }));
    const polling = { sources: [{ provider: 'gitea', repos: [repo.fullName] }] };
    const settings = { integrations: { gitea: { baseUrl: gitea.url } }, state: { root }, polling };
    const { context } = await newContext({ ...settings, env: { GITEA_TOKEN: gitea.token } });
    const place = { provider: 'gitea', owner: 'acme', repo: name, number: 1 };
    const { pulls } = context.platforms.codeHost(place);
    return { repo, context, pulls, find: async () => (await context.platforms.tracker(place).findTicket(place)).item };
  }

  test('a ticket that changed is read again only until it has settled', async () => {
    const { repo, context } = await setUp('busy');
    const cycle = { platform, sources: context.config().polling.sources, scope: 'all' } as const;
    async function cost() {
      const before = gitea.front.requests.length;
      const report = await withLease(context.store, 'gitea', (lease) => runCycle(context, lease, cycle));
      expect(report.errors).toEqual([]);
      return gitea.front.requests.length - before;
    }
    await cost();
    await (await repo.openIssue()).comment('hello');
    await (await repo.openPull()).review('COMMENTED', 'why?', [{ path: 'work.txt', line: 1, body: 'this' }]);
    expect(await cost()).toBeGreaterThan(3);
    await until('an idle poll', async () => (await cost()) === 3);
  });

  test('a review with more inline comments than fit a page of the timeline is whole', async () => {
    const { repo, pulls, find } = await setUp('review');
    const pull = await repo.openPull();
    const inline = Array.from({ length: 101 }, (_, index) => ({ path: 'work.txt', line: 1, body: `point ${index}` }));
    await pull.review('COMMENTED', 'many points', inline);
    const [{ reviewId }] = await pulls.listReviews(await find());
    expect(await pulls.readReview(await find(), reviewId, true)).toMatchObject(inline);
  });

  test('more statuses than fit a page are read, and a required one that never came is named', async () => {
    const { repo, pulls, find } = await setUp('statuses');
    const pull = await repo.openPull();
    for (let index = 0; index < 51; index++) await pull.status(`CI / test (${index})`, 'success');
    const status_check_contexts = ['CI*', 'CI / test (7)', 'the-loop/gate', 'deploy*'];
    const body = { rule_name: 'trunk', enable_status_check: true, status_check_contexts };
    await gitea.api('POST', `/repos/${repo.fullName}/branch_protections`, { body });
    const seen = await pulls.read(await find());
    expect(await pulls.readChecks(seen)).toHaveLength(51);
    vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 11 * 60_000);
    expect((await pulls.readChecks(seen)).slice(51)).toMatchObject([{ verdict: 'Not reported', name: 'deploy*' }]);
  });
});
