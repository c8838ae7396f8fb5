import { randomBytes } from 'node:crypto';
import Fastify from 'fastify';
import { installEtags } from './etags.ts';
import { installFaults } from './faults.ts';
import { World } from './model.ts';
import { installQuota } from './quota.ts';
import { createRepo, type RepoOptions } from './repo-handle.ts';
import { installRequestLog } from './request-log.ts';
import { installApi } from './routes/api.ts';
import { upload } from './routes/authoring.ts';
import { createWebhooks } from './webhooks.ts';

/** An in-memory GitHub on loopback: its REST API, its webhooks, and ways to make it fail. */
export async function startGitHub({ token = `stand-in-${randomBytes(12).toString('hex')}` }: { token?: string } = {}) {
  const world = new World();
  const webhooks = createWebhooks();
  const app = Fastify({ forceCloseConnections: true, bodyLimit: 10 * 1024 * 1024 });
  // Hooks run in this order: the log sees a status after a fault has changed it.
  const { fail, hang } = installFaults(app);
  installEtags(app);
  const requests = installRequestLog(app);
  const { spent, limitRequests } = installQuota(app);
  installApi(app, { world, webhooks }, token);
  world.url = await app.listen({ host: '127.0.0.1', port: 0 });

  return {
    url: world.url,
    token,
    requests,
    spent,
    limitRequests,
    fail,
    hang,
    /** Takes a permission from the token, by the paths below a repository that need it. Returns how to give it back. */
    deny(path: RegExp): () => void {
      world.denied.add(path);
      return () => void world.denied.delete(path);
    },
    teams: world.teams,
    sendWebhooksTo: webhooks.sendTo,
    deliver: webhooks.deliver,
    upload: (content: string | Buffer, options?: Parameters<typeof upload>[2]) => upload(world, content, options),
    createRepo: (fullName: string, options?: RepoOptions) => createRepo(world, webhooks, fullName, options),
    async close(): Promise<void> {
      webhooks.close();
      await app.close();
    },
  };
}
