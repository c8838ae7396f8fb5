import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { startGitea } from '../support/gitea/gitea.ts';
import { LABEL, type Stack, WEBHOOK_SECRET } from '../support/stack.ts';
import { until } from '../support/until.ts';
import type { Publish, Route } from './traffic.ts';

/** A real Gitea in place of the GitHub stand-in. Its webhooks pass a relay, which loses or doubles some. */
export async function giteaSite(cleanUps: (() => unknown)[]) {
  const gitea = await startGitea();
  cleanUps.push(gitea.stop);
  const repo = await gitea.createRepo('acme/shop', { private: true, labels: [LABEL] });
  /** By the comment's text, which is unique. */
  const plans = new Map<string, { route: Route; onAccepted(): void }>();
  let webhookUrl = '';

  const relay = createServer(async (request, response) => {
    const body = await text(request).catch(() => '{}');
    const plan = plans.get(JSON.parse(body).comment?.body);
    const own = Object.entries(request.headers).filter(([name]) => /^(x-|content-type)/.test(name));
    async function send(): Promise<void> {
      const signal = AbortSignal.timeout(5000);
      const answer = await fetch(webhookUrl, { method: 'POST', headers: own, body, signal }).catch(() => undefined);
      if (answer?.status === 202) plan?.onAccepted();
      await answer?.arrayBuffer().catch(() => {});
    }
    if (plan?.route !== 'lost') await Promise.all([send(), plan?.route === 'twice' && send()]);
    response.end();
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  cleanUps.push(() => relay.close().closeAllConnections());
  await repo.addWebhook(`http://127.0.0.1:${(relay.address() as AddressInfo).port}`, WEBHOOK_SECRET);

  /** A person whose comment meets a dead server looks whether it is there before they send it again. */
  const publish: Publish = async (issue, body, route, onAccepted) => {
    plans.set(body, { route, onAccepted });
    let isRetry = false;
    const { id, url, createdAt } = await until(
      'Gitea to take a comment',
      async () => {
        const earlier = isRetry && (await issue.comments()).find((each) => each.body === body);
        isRetry = true;
        return earlier || issue.comment(body);
      },
      120_000,
    );
    return { nodeId: `comment-${id}`, url, createdAt: new Date(createdAt).toISOString().replace('.000', '') };
  };

  return {
    gitea,
    publish,
    config: {
      integrations: { gitea: { baseUrl: gitea.url } },
      webhooks: { ghWebhook: { enabled: false }, giteaWebhook: { enabled: true } },
      polling: { sources: [{ provider: 'gitea', repos: [repo.fullName] }] },
      routing: { authorizedUsers: ['gitea:maintainer'] },
    },
    env: { GITEA_TOKEN: gitea.token, THE_LOOP_GITEA_WEBHOOK_SECRET: WEBHOOK_SECRET },
    async startIssue(stack: Stack) {
      webhookUrl = stack.webhookUrl.replace('gh-', 'gitea-');
      const issue = await repo.openIssue({ labels: [LABEL] });
      await issue.comment('the-loop start');
      await stack.logged('dispatch.succeeded', { work_item: issue.ref });
      return { ...issue, posted: async () => (await issue.comments()).filter(({ author }) => author === gitea.bot) };
    },
  };
}
