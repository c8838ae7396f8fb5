import { createHash, createHmac, randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { connect, type Socket } from 'node:net';
import { finished } from 'node:stream/promises';
import { urlToHttpOptions } from 'node:url';

// While the admin service is down, any user of the host can listen on its port. So a client sends its token, and its
// words, only on a connection whose other end has shown that it knows the token's hash already.

export const HANDSHAKE_PATH = '/api/v1/handshake';
export const HANDSHAKE_HEADER = 'x-the-loop-handshake';

/** Whatever listens there does not know the token. */
export class UnprovenServerError extends Error {}

/** Only the hash is stored, so a Redis backup holds no usable token. */
export function hashToken(token: string): string {
  return createHash('sha256').update(token).digest('hex');
}

/** Takes the same time wherever the two differ. */
export function isSameSecret(given: string, expected: string): boolean {
  return timingSafeEqual(Buffer.from(hashToken(given)), Buffer.from(hashToken(expected)));
}

function sign(tokenHash: string, side: 'client' | 'server', nonce: string): string {
  return createHmac('sha256', tokenHash).update(`${side} ${nonce}`).digest('hex');
}

/** The client goes first, or anyone could fetch a signature and guess a weak token at leisure. */
export function answerHandshake(challenge: unknown, tokenHashes: readonly string[]): string | undefined {
  const [nonce = '', signature = ''] = String(challenge).split('.');
  const known = tokenHashes.find((hash) => isSameSecret(signature, sign(hash, 'client', nonce)));
  return known && sign(known, 'server', nonce);
}

/** A connection that is good for one request. */
export async function connectToAdmin(url: URL, tokenHash: string, signal?: AbortSignal): Promise<Socket> {
  const socket = connect({ host: urlToHttpOptions(url).hostname ?? '', port: Number(url.port || 80), signal });
  try {
    await once(socket, 'connect');
    const nonce = randomBytes(16).toString('hex');
    const headers = { connection: 'keep-alive', [HANDSHAKE_HEADER]: `${nonce}.${sign(tokenHash, 'client', nonce)}` };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      request(new URL(HANDSHAKE_PATH, url), { headers, createConnection: () => socket }, resolve)
        .on('error', reject)
        .end();
    });
    if (!isSameSecret(String(response.headers[HANDSHAKE_HEADER]), sign(tokenHash, 'server', nonce)))
      throw new UnprovenServerError(`what listens at ${url.origin} does not know the token, so nothing was sent to it`);
    await finished(response.resume());
    return socket.on('error', () => {});
  } catch (error) {
    socket.destroy();
    throw error;
  }
}
