import { createServer, type IncomingMessage, type Server, type ServerResponse, STATUS_CODES } from 'node:http';
import { type Duplex, pipeline } from 'node:stream';
import { LRUCache } from 'lru-cache';
import { runProgram } from '../../machine/programs.ts';
import {
  answerHandshake,
  connectToAdmin,
  HANDSHAKE_HEADER,
  HANDSHAKE_PATH,
  hashToken,
} from '../../runtime/handshake.ts';
import { errorText } from '../../text/error-text.ts';
import { type Address, addressOf, entryFor, findAllowed, formatAddress, isLoopback, parseAddress } from './address.ts';
import { basicLogin, elsewhere, forward, type Onward, type Target, targetOf, towards, tunnel } from './outbound.ts';
import { connectTo, type ModelRoute, RUN_HEADER, type RunPolicy, readPolicy, runnerSocket } from './policy.ts';

/** So that one agent cannot use up the descriptors of all. */
const MOST_CONNECTIONS = 1024;
/** A key goes into no other header: an API may quote one of those back. */
const KEY_HEADERS = ['authorization', 'x-api-key', 'api-key', 'x-goog-api-key'];

/** By the command, as JSON. Such keys are short-lived. */
const printedKeys = new LRUCache<string, string>({
  max: 100,
  ttl: 5 * 60_000,
  async fetchMethod(command: string): Promise<string> {
    const [program, ...args] = JSON.parse(command);
    const { output } = await runProgram(program, args, { cwd: '/' });
    // What it said may hold the key.
    if (!output) throw new Error("the operator's command for the model's key failed");
    return output;
  },
});

interface Run {
  folder: string;
  runId: string;
  /** Given the entry of `allowHosts` that would have allowed it. */
  onRefused(policy: RunPolicy, entry: string): void;
}

class Denial extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** All that one run can reach. Its policy is read for each request, so a change holds at once. */
export function runServer(run: Run): Server {
  const server = createServer({ requestTimeout: 0, keepAliveTimeout: 60_000 }, async (request, response) => {
    try {
      if (request.url === HANDSHAKE_PATH) shakeHands(policyOf(run), request, response);
      else await forward(request, response, await route(run, request));
    } catch (error) {
      refuse(request, response, error);
    }
  });
  server.on('connect', async (request: IncomingMessage, inside: Duplex, head: Buffer) => {
    inside.on('error', () => {});
    try {
      const { host, port } = parseAddress(request.url ?? '') ?? {};
      if (!host || !port) throw new Denial(400, 'CONNECT needs a host and a port');
      const outside = await tunnel(await admit(run, { host, port }, 'https'));
      inside.write('HTTP/1.1 200 Connection established\r\n\r\n');
      outside.write(head);
      pipeline(inside, outside, (error) => error && inside.destroy());
      pipeline(outside, inside, (error) => error && outside.destroy());
    } catch (error) {
      const { status, message } = explain(error);
      inside
        .resume()
        .end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nconnection: close\r\n\r\nthe-loop: ${message}\n`);
    }
  });
  server.maxConnections = MOST_CONNECTIONS;
  return server;
}

function explain(error: unknown): { status: number; message: string } {
  if (error instanceof Denial) return error;
  const cause = errorText(error instanceof AggregateError ? error.errors[0] : error);
  return { status: 502, message: `the gateway could not pass this on: ${cause}` };
}

function refuse({ url }: IncomingMessage, response: ServerResponse, error: unknown): void {
  const { status, message } = explain(error);
  const [type, body] = url?.startsWith('/api/')
    ? ['application/json', JSON.stringify({ detail: message })]
    : ['text/plain', `the-loop: ${message}\n`];
  if (response.headersSent) response.destroy();
  else response.writeHead(status, { 'content-type': type, connection: 'close' }).end(body);
}

function policyOf({ folder, runId }: Run): RunPolicy {
  const policy = readPolicy(folder, runId);
  if (!policy) throw new Denial(403, 'this run has ended');
  return policy;
}

async function route(run: Run, request: IncomingMessage): Promise<Onward> {
  const asked = request.url ?? '';
  if (!asked.startsWith('/')) {
    const url = URL.canParse(asked) ? new URL(asked) : undefined;
    if (!url || !/^https?:$/.test(url.protocol) || !parseAddress(url.host))
      throw new Denial(400, 'the proxy takes http and https URLs');
    return towards(url, await admit(run, addressOf(url), schemeOf(url)));
  }
  // Parsed before it is matched, so that `..` leads nowhere else.
  const { pathname, search } = new URL(`http://gateway${asked}`);
  const [, first = '', second] = pathname.split('/');
  const policy = policyOf(run);
  const model = first === 'model' ? policy.models.find(({ name }) => name === second) : undefined;
  if (model) return toModel(policy, model, request, pathname.slice(`/model/${second}`.length), search);
  if (pathname.startsWith('/api/v1/')) return toVerbs(policy, request, pathname + search);
  if (!policy.routes.includes(first)) throw new Denial(404, 'the gateway has no such route for this run');
  const socket = await connectTo(runnerSocket(run.folder, policy.runner)).catch(() => {
    throw new Denial(503, 'the runner is not running; try again in a moment');
  });
  return { socket, path: pathname + search, headers: { [RUN_HEADER]: run.runId } };
}

function schemeOf({ protocol }: URL): 'http' | 'https' {
  return protocol === 'https:' ? 'https' : 'http';
}

async function admit(run: Run, address: Address, scheme: 'http' | 'https'): Promise<Target> {
  const policy = policyOf(run);
  const granted = findAllowed(policy.grantedHosts ?? [], address);
  // Whoever allowed a name from the ticket could not know that it leads to this machine.
  const allowed =
    findAllowed([...policy.allowHosts, ...policy.agentHosts], address) ??
    (granted && { ...granted, isExact: granted.isExact && isLoopback(granted.host) });
  const target = allowed && targetOf(allowed, scheme, policy.proxies);
  const admitted = target && (allowed.isExact ? target : await elsewhere(target));
  if (admitted) return admitted;
  const entry = allowed ? formatAddress(address) : entryFor(address);
  run.onRefused(policy, entry);
  throw new Denial(403, `${entry} is not in routing.sandbox.allowHosts, so the sandbox cannot reach it`);
}

async function toModel(
  { proxies }: RunPolicy,
  model: ModelRoute,
  request: IncomingMessage,
  path: string,
  search: string,
): Promise<Onward> {
  // At this status a client goes on with plain requests.
  if (request.headers.upgrade === 'websocket') throw new Denial(426, 'the model is served over HTTP');
  // A server may decode a path before it resolves it, and TRACE would send the key back.
  if (!`${path}/`.startsWith(model.under) || /(\.|%2e){2}/i.test(path) || request.method === 'TRACE')
    throw new Denial(404, "that is no part of the model's API");
  const url = new URL(model.url);
  url.pathname = url.pathname.replace(/\/+$/, '') + path;
  url.search = [url.search, search].flatMap((query) => query.slice(1) || []).join('&');
  const added = { ...basicLogin('authorization', url), ...model.headers };
  for (const name of KEY_HEADERS) {
    const [, scheme = '', placeholder = ''] = /^(Bearer\b *)?(.*)$/i.exec(String(request.headers[name] ?? '')) ?? [];
    const key = Object.hasOwn(model.keys, placeholder) ? model.keys[placeholder] : undefined;
    if (key) added[name] = scheme + (typeof key === 'string' ? key : await printedKeys.fetch(JSON.stringify(key.argv)));
    // With a stranger's key, the model's API is a place to upload the repository to.
    else if (placeholder && Object.keys(model.keys).length > 0)
      throw new Denial(
        403,
        "only the operator's key goes to the model; use the placeholder that the sandbox was given",
      );
  }
  const onward = await towards(url, targetOf(addressOf(url), schemeOf(url), proxies));
  return { ...onward, headers: { ...added, ...onward.headers } };
}

const OWN_TOKEN_ONLY = "only the session's own token is taken from inside a sandbox";

function shakeHands({ verbs }: RunPolicy, { headers }: IncomingMessage, response: ServerResponse): void {
  const proof = verbs && answerHandshake(headers[HANDSHAKE_HEADER], [verbs.tokenHash]);
  if (!proof) throw new Denial(401, OWN_TOKEN_ONLY);
  response.writeHead(200, { [HANDSHAKE_HEADER]: proof }).end();
}

/** Only the run's own token passes, and the admin API opens only the agent's routes to that. */
async function toVerbs({ verbs }: RunPolicy, { headers }: IncomingMessage, path: string): Promise<Onward> {
  const token = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1] ?? '';
  if (!verbs || hashToken(token) !== verbs.tokenHash) throw new Denial(403, OWN_TOKEN_ONLY);
  const url = new URL(verbs.url);
  const socket = await connectToAdmin(url, verbs.tokenHash).catch((error: unknown) => {
    throw new Denial(503, `cannot reach the admin API (${errorText(error)}); try again in a moment`);
  });
  return { socket, path, headers: { host: url.host } };
}
