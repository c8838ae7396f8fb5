import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { workItemId } from '../../libs/domain/work-item.ts';
import { github as platform } from '../../libs/platform/github/platform.ts';
import { consumeOnce } from '../../libs/queue/consume.ts';
import { withLease } from '../../libs/store/polls.ts';
import { inboxConsumer } from '../../services/dispatcher/inbox.ts';
import { lookupsConsumer } from '../../services/ingest/lookups/answer-lookups.ts';
import { runCycle } from '../../services/ingest/poller/run-cycle.ts';
import { pullEventsConsumer } from '../../services/ingest/pulls/complete-event.ts';
import { checksConsumer } from '../../services/ingest/pulls/inspect-checks.ts';
import { receive } from '../../services/ingest/webhook/receive.ts';
import { LABEL } from '../dispatcher/scene.ts';
import { serve, useContexts } from './context.ts';

/**
 * Ingest and the dispatcher in this process, moved on by hand, with no runner: what they would give an agent stays in
 * the outbox. The function returned gives `acme/site`, whose first issue has a session.
 */
export function useDesks() {
  const newContext = useContexts();
  return async ({ routing = {} } = {}) => {
    const root = mkdtempSync(join(tmpdir(), 'loop-'));
    onTestFinished(() => rmSync(root, { recursive: true }));
    const sources = [{ repos: ['acme/site'] }];
    const settings = {
      state: { root },
      routing: { authorizedUsers: ['maintainer'], ...routing },
      polling: { sources },
    };
    const scene = await newContext(settings);
    const { context, github } = scene;
    const { store, lanes } = context;
    const hook = await serve(async ({ headers }, body) => {
      const delivery = { name: headers['x-github-event'], id: headers['x-github-delivery'], body: Buffer.from(body) };
      return [200, await receive(context, platform, delivery)];
    });
    github.sendWebhooksTo(hook, 'secret');
    const repo = github.createRepo('acme/site');
    const idOf = ({ number }, { id } = repo) => workItemId({ host: 'github.com', repoId: String(id), number });
    const consumers = [pullEventsConsumer, checksConsumer, inboxConsumer, lookupsConsumer].map((each) => each(context));

    /** Works until every lane is empty, or holds only what waits for a later time. */
    async function settle() {
      const waiting = new Set();
      for (let isBusy = true; isBusy; ) {
        isBusy = false;
        for (const consumer of consumers) {
          for (const key of await consumer.lane.pending.ids()) {
            const last = (await consumer.lane.list(key, 1000)).at(-1)?.id;
            if (!last || waiting.has(last)) continue;
            const result = await consumeOnce(context, consumer, key);
            if (result.againAt > Date.now()) waiting.add(last);
            isBusy = true;
          }
        }
      }
    }

    async function poll() {
      const cycle = { platform, sources: context.config().polling.sources, scope: 'all' } as const;
      const report = await withLease(store, 'github', (lease) => runCycle(context, lease, cycle));
      await settle();
      return report;
    }

    async function start(inRepo = repo, options = {}) {
      const issue = inRepo.openIssue({ labels: [LABEL], ...options });
      await issue.comment('the-loop start');
      await settle();
      return issue;
    }

    const issue = await start();
    /** What waits for a ticket's agent, each as its heading and text. */
    async function told(ticket = issue, inRepo = repo) {
      await settle();
      const entries = await lanes.outbox('default').list(idOf(ticket, inRepo), 1000);
      return entries.flatMap(({ payload: { kind, heading, text } }) => (kind === 'start' ? [] : `${heading}\n${text}`));
    }
    const record = (ticket = issue, inRepo = repo) => store.records.get(idOf(ticket, inRepo));
    return { ...scene, store, repo, issue, idOf, settle, poll, start, told, record };
  };
}
