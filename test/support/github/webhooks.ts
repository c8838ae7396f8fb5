import { createHmac, randomUUID } from 'node:crypto';
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { until } from '../until.ts';

export interface Delivery {
  guid: string;
  event: string;
  payload: object;
}

export interface Sent {
  /** 0 when no answer came. */
  status: number;
  body: string;
  delivery: Delivery;
}

interface DeliverOptions {
  newGuid?: boolean;
  form?: boolean;
  /** Sends it again until the answer is 2xx, and rejects if that never comes. */
  untilAccepted?: boolean;
}

export type Webhooks = ReturnType<typeof createWebhooks>;

const GITHUB_DEADLINE_MS = 10_000;

export function newDelivery(event: string, payload: object): Delivery {
  return { guid: randomUUID(), event, payload };
}

export function createWebhooks() {
  const agent = new Agent({ keepAlive: true, maxSockets: 64 });
  let hook: { url: string; secret: string } | undefined;
  let closed = false;

  function post(delivery: Delivery, form: boolean): Promise<Sent> {
    const unanswered = { status: 0, body: '', delivery };
    if (!hook || closed) return Promise.resolve(unanswered);
    const { url, secret } = hook;
    const json = JSON.stringify(delivery.payload);
    const body = Buffer.from(form ? new URLSearchParams({ payload: json }).toString() : json);
    const headers = {
      'content-type': form ? 'application/x-www-form-urlencoded' : 'application/json',
      'content-length': body.length,
      'user-agent': 'GitHub-Hookshot/stand-in',
      'x-github-event': delivery.event,
      'x-github-delivery': delivery.guid,
      'x-hub-signature-256': `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`,
    };
    return new Promise((resolve) => {
      const outgoing = request(url, { method: 'POST', agent, headers, timeout: GITHUB_DEADLINE_MS }, (response) => {
        const answered = (body: string): void => resolve({ status: response.statusCode ?? 0, body, delivery });
        text(response).then(answered, () => answered(''));
      });
      outgoing.on('timeout', () => outgoing.destroy(new Error('no answer')));
      outgoing.on('error', () => resolve(unanswered));
      outgoing.end(body);
    });
  }

  return {
    sendTo(url: string, secret: string): void {
      hook = { url, secret };
    },

    async deliver(original: Delivery, { newGuid, form = false, untilAccepted }: DeliverOptions = {}): Promise<Sent> {
      const delivery = newGuid ? newDelivery(original.event, original.payload) : original;
      if (!untilAccepted) return post(delivery, form);
      if (!hook) throw new Error('no webhook can be accepted before sendWebhooksTo(url, secret)');
      return until(`the webhook ${delivery.guid} to be accepted`, async () => {
        const sent = await post(delivery, form);
        if (closed || (sent.status >= 200 && sent.status < 300)) return sent;
        throw new Error(`the last answer was ${sent.status} ${sent.body}`);
      });
    },

    close(): void {
      closed = true;
      agent.destroy();
    },
  };
}
