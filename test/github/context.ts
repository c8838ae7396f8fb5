import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { pino } from 'pino';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { configSchema } from '../../libs/config/schema.ts';
import { createAudit } from '../../libs/event-log/audit.ts';
import { connectPlatforms } from '../../libs/platform/connect.ts';
import { createLanes, SHARED_KEY } from '../../libs/queue/lanes.ts';
import { connect } from '../../libs/store/connect.ts';
import { createStore } from '../../libs/store/store.ts';
import { startGitHub } from '../support/github/stand-in.ts';
import { type PrivateRedis, startRedis } from '../support/redis.ts';

/** One Redis for the file. The function returned empties it, and gives a service's context and a new stand-in. */
export function useContexts() {
  let server: PrivateRedis;
  let redis: ReturnType<typeof connect>;
  beforeAll(async () => {
    server = await startRedis();
    redis = connect(server.url);
    await once(redis, 'ready');
  });
  afterAll(async () => {
    redis.disconnect();
    await server.stop();
  });

  return async ({ github: settings = {}, env = {}, ...rest } = {}) => {
    await redis.flushall();
    const github = await startGitHub();
    onTestFinished(() => github.close());
    const config = configSchema.parse({
      integrations: { github: { api: { baseUrl: github.url }, ...settings } },
      routing: { retryDelaySeconds: 0 },
      ...rest,
    });
    const log = pino({ level: 'silent' });
    const store = createStore(redis);
    const lanes = createLanes(store);
    const audit = createAudit(store, lanes, log);
    const context = {
      redisUrl: server.url,
      config: () => config,
      settledConfig: async () => config,
      env: { GH_TOKEN: github.token, ...env },
      log,
      store,
      lanes,
      audit,
    };
    context.platforms = connectPlatforms(context);
    const issue = github.createRepo('acme/shop').openIssue();
    const place = {
      provider: 'github',
      host: 'github.com',
      repoId: '1',
      owner: 'acme',
      repo: 'shop',
      number: issue.number,
    };

    async function append(lane, key, ...payloads) {
      const transaction = store.transaction();
      for (const payload of payloads) lanes[lane].append(transaction, key, payload);
      await transaction.commit();
    }
    const events = async (type) =>
      (await lanes.audit.peek(SHARED_KEY, 10_000)).map(({ payload }) => payload).filter(({ event }) => event === type);
    return { context, github, issue, place, append, events };
  };
}

/** A loopback server for one test. `answer` gives `[status, json or bytes, headers]`. */
export async function serve(answer) {
  const server = createServer(async (request, response) => {
    const [status, json, headers] = await answer(request, await text(request));
    response.writeHead(status, { 'content-type': 'application/json', ...headers });
    response.end(Buffer.isBuffer(json) ? json : JSON.stringify(json));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
