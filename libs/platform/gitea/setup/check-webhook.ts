import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { Config } from '../../../config/schema.ts';
import { webhookAddress } from '../../../config/sections/webhooks.ts';
import { type Finding, failed, passed, warned } from '../../../domain/finding.ts';
import { readEvents, tailEvents } from '../../../event-log/read-events.ts';
import { ifAllowed } from '../../errors.ts';
import { idSchema } from '../../objects.ts';
import type { GiteaApi } from '../api.ts';
import { gitea } from '../platform.ts';

const PATIENCE_MS = 6000;
const PAUSE_MS = 100;
/** Each by its name in the API and on the webhook's page. */
const EVENTS = {
  issues: 'Issues',
  issue_label: 'Issue Labeled',
  issue_assign: 'Issue Assigned',
  issue_comment: 'Issue Comment',
  pull_request: 'Pull Request',
  pull_request_label: 'Pull Request Labeled',
  pull_request_assign: 'Pull Request Assigned',
  pull_request_comment: 'Pull Request Comment',
  pull_request_review: 'Pull Request Reviewed',
  pull_request_sync: 'Pull Request Synchronized',
};

const hookSchema = z.object({
  id: idSchema,
  active: z.boolean(),
  events: z.array(z.string()).nullable(),
  config: z.object({ url: z.string() }),
});

type Arrival = 'signed' | 'wrong-secret' | undefined;

/** Gitea keeps no record of deliveries that its API shows, so it is asked for a test, and we see whether that comes. */
export async function checkWebhook(
  api: GiteaApi,
  config: Config,
  repository: string,
  secret: string,
): Promise<Finding> {
  const check = `webhook ${gitea.name}:${repository}`;
  const { path, secretEnv } = gitea.webhook(config);
  const { host, port } = webhookAddress(config);
  const page = `${api.site}/${repository}/settings/hooks`;
  const add = `add one at ${page}, for all events, that reaches http://${host}:${port}${path}`;
  const reach =
    `allow that host in ALLOWED_HOST_LIST under [webhook] in Gitea's app.ini, and see that it leads to ${host}:${port} ` +
    `(webhooks.ghWebhook.host and port); ${page} shows Gitea's error`;
  const wrongSecret = failed(check, 'it arrives with another secret', `give it the secret of ${secretEnv}, at ${page}`);

  const hooks = await ifAllowed(api.all(`/repos/${repository}/hooks`, hookSchema));
  const hook = hooks?.find((each) => each.active && each.config.url.includes(path));
  const lacking = Object.entries(EVENTS).flatMap(([name, title]) => (hook?.events?.includes(name) ? [] : title));
  if (hook && lacking.length > 0)
    return failed(check, `it lacks ${lacking.join(', ')}`, `choose all events at ${page}`);
  // A test is a push event, and is sent only to a webhook that takes those.
  if (hook?.events?.includes('push')) {
    const { origin } = new URL(hook.config.url);
    const arrival = await awaitTest(config, secret, () =>
      api.fetch('POST', `/repos/${repository}/hooks/${hook.id}/tests`),
    );
    if (arrival === 'signed') return passed(check, `a test from Gitea arrived by ${origin}`);
    if (arrival === 'wrong-secret') return wrongSecret;
    if (arrival !== 'unseen') return failed(check, `Gitea's test did not arrive by ${origin}`, reach);
  }

  // An organisation's or the site's webhook is not listed with the repository's, but the log knows of it.
  const lines = await readEvents(config.eventLog.path, { ...fromGitea(config), since: '7d', limit: 500 });
  const ours = `${gitea.name}:${repository}#`.toLowerCase();
  // A test, or one that was refused, names no repository. It may be that of a webhook which we cannot see.
  const last = lines.findLast(({ work_item }) =>
    work_item ? String(work_item).toLowerCase().startsWith(ours) : hook || !hooks,
  );
  if (last?.reason === 'invalid-signature') return wrongSecret;
  if (last) return passed(check, `the last one from Gitea arrived at ${last.ts}`);
  if (hooks && !hook)
    return failed(
      check,
      `it has none for ${path}, and none has arrived`,
      `${add}. If its organisation has one, comment on an issue, and run this again`,
    );
  const test = `press Test Push Event there while the-loop runs, and run this again. If none arrives, ${reach}`;
  const why = hooks ? 'it could not be tested' : "only a repository's administrator may test one";
  return warned(check, `none has arrived lately, and ${why}`, `unless there is one, ${add}; ${test}`);
}

function fromGitea(config: Config): { source: string; type: string[] } {
  return { source: gitea.webhook(config).name, type: ['webhook.*', 'routing.dropped'] };
}

/** Takes the test on our port. If that is in use, the-loop is running, and its log tells. */
async function awaitTest(config: Config, secret: string, ask: () => Promise<unknown>): Promise<Arrival | 'unseen'> {
  let arrival: Arrival;
  const server = createServer(async (request, response) => {
    const isTest = request.url?.startsWith(gitea.webhook(config).path) && request.headers['x-gitea-event'] === 'push';
    const body = isTest ? await buffer(request).catch(() => undefined) : undefined;
    const signature = body && createHmac('sha256', secret).update(body).digest('hex');
    if (signature) arrival = signature === request.headers['x-gitea-signature'] ? 'signed' : 'wrong-secret';
    // Nothing that comes here is kept.
    response.writeHead(signature ? 204 : 503, { connection: 'close' }).end();
  });
  const { host, port } = webhookAddress(config);
  const isOurs = await once(server.listen(port, host), 'listening').then(Boolean, () => false);
  if (!isOurs && !config.eventLog.enabled) return 'unseen';
  try {
    const filter = { ...fromGitea(config), limit: 1, since: '1m' };
    const { cursor } = await tailEvents(config.eventLog.path, filter);
    await ask();
    for (const deadline = Date.now() + PATIENCE_MS; !arrival && Date.now() < deadline; await sleep(PAUSE_MS)) {
      const { events } = await tailEvents(config.eventLog.path, filter, cursor || '0:0');
      const line = events.find(({ gh_event }) => gh_event === 'push');
      if (line) arrival = line.reason === 'invalid-signature' ? 'wrong-secret' : 'signed';
    }
    return arrival;
  } finally {
    server.close().closeAllConnections();
  }
}
