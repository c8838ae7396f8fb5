import type { Verdict } from '../../../libs/api/explanation.ts';
import { summarizeStatus } from '../../../libs/api/status.ts';
import { readEvents } from '../../../libs/event-log/read-events.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';

/** For a comment of which there is no trace: what could have kept it from us. */
export async function explainSilence({ store, config: readConfig }: ServiceContext, ref: string): Promise<Verdict> {
  const config = readConfig();
  const { webhooks, polling, eventLog } = config;
  const { services } = summarizeStatus(config, [...(await store.heartbeats.all()).values()], []);
  const next = services
    .filter(({ state }) => state === 'not-running' || state === 'unhealthy')
    .map(({ name, state, detail }) => `${name} is ${state}${detail ? `: ${detail}` : '; run `the-loop start`'}.`);

  if (!eventLog.enabled) next.push('Turn on eventLog.enabled: without the log, only undelivered comments are known.');
  if (webhooks.ghWebhook.enabled) {
    const [rejected] = await readEvents(eventLog.path, { type: 'webhook.rejected', since: '1d', limit: 1 });
    if (rejected) next.push(`A webhook was rejected at ${rejected.ts} (${rejected.reason}); check the webhook secret.`);
    next.push("Find it under the repository's Settings, Webhooks, Recent Deliveries, and redeliver it.");
  }
  next.push(
    polling.enabled
      ? 'Wait for the next poll, and check that polling.sources names the repository and the ticket has the label.'
      : 'Turn on polling.enabled, so that comments whose webhook is lost are found.',
    `Or give the agent the text yourself, with \`the-loop sessions reply --work-item ${ref} --text <text>\`.`,
  );
  return {
    summary: 'the-loop has no trace of this comment: it was never received, or is older than the event log.',
    next,
  };
}
