import { createHmac, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage, Server } from 'node:http';
import type { Socket } from 'node:net';
import type { Audit } from '../../../libs/event-log/audit.ts';
import { auditEvent, type FieldsOf } from '../../../libs/event-log/audit-event.ts';
import type { WebhookHeaders } from '../../../libs/platform/tracker.ts';

// Bounds on what anyone can make us hold or log before their signature is known to be good.

/** No platform sends anything larger. */
const BODY_LIMIT_BYTES = 25 * 1024 * 1024;
const UNVERIFIED_LIMIT_BYTES = 64 * 1024 * 1024;
/** What keeping a chunk costs beside its bytes, or a body sent a byte at a time would count for too little. */
const CHUNK_OVERHEAD_BYTES = 512;

export type BodyRefusal = 'invalid-signature' | 'too-large' | 'overloaded' | 'cut-short';
type Reading = { outcome: 'signed'; body: Buffer } | { outcome: BodyRefusal };

/**
 * A signature can be checked only at the body's end, so anyone can make us hold a body. All of them share one
 * allowance, and past it the oldest is dropped: a real webhook is through in moments, and so is never the oldest
 * for long. The rest of a refused body is read and discarded, so that its sender gets the answer.
 */
export function signedBodyReader(): (
  request: IncomingMessage,
  headers: WebhookHeaders,
  secret: string,
) => Promise<Reading> {
  const oldestFirst = new Set<(reading: Reading) => void>();
  let heldBytes = 0;

  return (request, headers, secret) =>
    new Promise((resolve) => {
      const signature = new RegExp(`^${headers.signaturePrefix}([\\da-f]{64})$`).exec(
        String(request.headers[headers.signature]),
      )?.[1];
      if (Number(request.headers['content-length']) > BODY_LIMIT_BYTES) return resolve({ outcome: 'too-large' });
      if (!signature) return resolve({ outcome: 'invalid-signature' });

      // Over the bytes as they came: decoding first would change a body that is not valid UTF-8.
      const hmac = createHmac('sha256', secret);
      const chunks: Buffer[] = [];
      let size = 0;

      function finish(reading: Reading): void {
        if (!oldestFirst.delete(finish)) return;
        heldBytes -= size + chunks.length * CHUNK_OVERHEAD_BYTES;
        chunks.length = 0;
        request.off('data', onData).off('end', onEnd);
        resolve(reading);
      }
      function onData(chunk: Buffer): void {
        hmac.update(chunk);
        chunks.push(chunk);
        size += chunk.length;
        heldBytes += chunk.length + CHUNK_OVERHEAD_BYTES;
        if (size > BODY_LIMIT_BYTES) finish({ outcome: 'too-large' });
        for (const drop of oldestFirst) {
          if (heldBytes <= UNVERIFIED_LIMIT_BYTES) break;
          drop({ outcome: 'overloaded' });
        }
      }
      function onEnd(): void {
        const isSigned = timingSafeEqual(hmac.digest(), Buffer.from(signature ?? '', 'hex'));
        finish(isSigned ? { outcome: 'signed', body: Buffer.concat(chunks) } : { outcome: 'invalid-signature' });
      }

      oldestFirst.add(finish);
      request.on('data', onData).on('end', onEnd);
      request.on('close', () => finish({ outcome: 'cut-short' }));
    });
}

const MOST_STRANGERS = 512;

/**
 * Bounds the connections that have not yet carried a signed body. The oldest makes room: refusing the newest would
 * let idle connections lock the platform out. Returns the function that vouches for a connection.
 */
export function limitStrangers(server: Server): (socket: Socket) => void {
  const oldestFirst = new Set<Socket>();
  const forget = (socket: Socket): void => void oldestFirst.delete(socket);
  server.on('connection', (socket) => {
    oldestFirst.add(socket.once('close', () => forget(socket)));
    const [oldest] = oldestFirst;
    if (oldest && oldestFirst.size > MOST_STRANGERS) forget(oldest.destroy());
  });
  return forget;
}

const LINES_PER_MINUTE = 60;

/** Anyone can cause a rejection, so past a cap they are counted rather than logged one by one. */
export function rejectionLog(audit: Audit): (fields: FieldsOf<'webhook.rejected'>) => void {
  let thisMinute = 0;
  return (fields) => {
    if (thisMinute === 0) {
      setTimeout(() => {
        const count = thisMinute - LINES_PER_MINUTE;
        thisMinute = 0;
        if (count > 0)
          void audit.alone(auditEvent('webhook.rejected', { source: fields.source, reason: 'flood', count }));
      }, 60_000).unref();
    }
    if (++thisMinute <= LINES_PER_MINUTE) void audit.alone(auditEvent('webhook.rejected', fields));
  };
}
