import { createReadStream, createWriteStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { join } from 'node:path';
import { PassThrough } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { errorText } from '../../../../libs/text/error-text.ts';
import type { Job } from '../job.ts';
import { fetchPull, findMirror, type Mirror, refreshMirror } from '../mirror.ts';
import { ownBranchOf } from '../starting-point.ts';
import { ownFolder, readRecord, withLock } from '../workspace.ts';
import { answerBatch, keepUpload, readLargeFile } from './large-files.ts';
import { pushReport, readPushRequest, serviceHeader, type Verdict } from './packets.ts';
import { push } from './push.ts';

// What `origin` is to a confined agent: git's smart HTTP, answered from the mirror.

interface Exchange {
  job: Job;
  mayPush: boolean;
  request: IncomingMessage;
  scratch: string;
}

interface Answer {
  type: string;
  start?: Buffer | string;
  file?: string;
}

class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

const MIB = 2 ** 20;
/** In MiB: objects, and all else. */
const [MOST_UPLOAD, MOST_QUESTION] = [2048, 10];

export async function serveGit(
  job: Job,
  mayPush: boolean,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const incoming = await ownFolder(job.workspace, 'incoming');
  // One at a time for each work item, which bounds what an agent can make us do.
  await withLock(job.workspace, join(incoming, job.request.ref), async () => {
    if (response.destroyed) return;
    const scratch = await mkdtemp(join(incoming, 'request-'));
    try {
      const { type, start = '', file } = await answer({ job, mayPush, request, scratch });
      response.writeHead(200, { 'content-type': type, 'cache-control': 'no-cache' }).write(start);
      await (file ? pipeline(createReadStream(file), response) : response.end());
    } catch (error) {
      refuse(request, response, error);
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  });
}

/** Git shows plain text, and Git LFS a `message`. */
function refuse(request: IncomingMessage, response: ServerResponse, error: unknown): void {
  if (response.headersSent) return void response.destroy();
  const [status, message] = [error instanceof Refusal ? error.status : 502, `the-loop: ${errorText(error)}`];
  // Unread, the rest of its body would block the connection.
  request.resume();
  const isLfs = request.url?.includes('/info/lfs/');
  response.writeHead(status, { 'content-type': isLfs ? 'application/vnd.git-lfs+json' : 'text/plain; charset=utf-8' });
  response.end(isLfs ? JSON.stringify({ message }) : `${message}\n`);
}

async function answer(exchange: Exchange): Promise<Answer> {
  const { job, mayPush, request, scratch } = exchange;
  const base = `${new URL(job.confinement.originUrl).pathname}/`;
  const asked = request.url?.startsWith(base) ? `${request.method} ${request.url.slice(base.length)}` : '';
  const name = `${job.request.owner}/${job.request.repo}`;
  if (!asked) throw new Refusal(403, `only ${name} can be reached from here`);
  if (!mayPush && /^PUT|git-receive-pack$/.test(asked))
    throw new Refusal(403, 'a setup or teardown command may not push');

  const [, service] = /^GET info\/refs\?service=git-(upload-pack|receive-pack)$/.exec(asked) ?? [];
  if (service) return advertise(exchange, service);
  const mirror = (await findMirror(job)) ?? (await refreshMirror(job));
  if (asked === 'POST git-receive-pack') return receivePush(exchange, mirror);
  const output = join(scratch, 'answer');
  if (asked === 'POST git-upload-pack') {
    const options = { input: await saveBody(exchange, MOST_QUESTION), output, env: protocolOf(request) };
    await job.git.run(undefined, ['upload-pack', '--stateless-rpc', mirror.gitDir], options);
    return { type: 'application/x-git-upload-pack-result', file: output };
  }
  if (asked === 'POST info/lfs/objects/batch') {
    const start = await answerBatch(mirror, job.confinement.originUrl, await saveBody(exchange, MOST_QUESTION));
    if (!start) throw new Refusal(400, 'this is no request that Git LFS would send');
    return { type: 'application/vnd.git-lfs+json', start };
  }
  const [, method, oid = '', size = ''] = /^(GET|PUT) info\/lfs\/objects\/([\da-f]{64})\/(\d+)$/.exec(asked) ?? [];
  if (!method) throw new Refusal(404, 'only fetch and push are served');
  if (method === 'GET') await readLargeFile(job, mirror, { oid, size, output });
  else if ((await keepUpload(job, oid, await saveBody(exchange, MOST_UPLOAD))) !== 'kept')
    throw new Refusal(422, 'the file does not match its id');
  return { type: 'application/octet-stream', file: method === 'GET' ? output : undefined };
}

/** Each fetch and push begins with this, so each sees the remote as it is now, or fails. */
async function advertise({ job, request, scratch }: Exchange, service: string): Promise<Answer> {
  const mirror = await refreshMirror(job);
  if (mirror.problem) throw new Refusal(502, `the repository cannot be fetched: ${mirror.problem}`);
  // A host may not have written that ref yet.
  if (job.request.pull && service === 'upload-pack') await fetchPull(job, mirror).catch(() => {});
  const output = join(scratch, 'answer');
  const args = ['-c', 'receive.advertiseAtomic=false', service, '--stateless-rpc', '--advertise-refs', mirror.gitDir];
  await job.git.run(undefined, args, { output, env: service === 'upload-pack' ? protocolOf(request) : {} });
  return { type: `application/x-git-${service}-advertisement`, start: serviceHeader(`git-${service}`), file: output };
}

function protocolOf({ headers }: IncomingMessage): Record<string, string> {
  return headers['git-protocol'] === 'version=2' ? { GIT_PROTOCOL: 'version=2' } : {};
}

async function receivePush(exchange: Exchange, mirror: Mirror): Promise<Answer> {
  const { job, scratch } = exchange;
  const body = await saveBody(exchange, MOST_UPLOAD);
  const asked = readPushRequest(await buffer(createReadStream(body, { end: MIB })));
  if (!asked) throw new Refusal(400, 'this is no push that git would send');
  const type = 'application/x-git-receive-pack-result';
  // Before a large push, git tries its login with an empty one.
  if (asked.updates.length === 0) return { type };

  const pack = join(scratch, 'pack');
  await pipeline(createReadStream(body, { start: asked.packStart }), createWriteStream(pack));
  await rm(body);
  const { existing } = job.request;
  const record = existing && (await readRecord(job.workspace, existing.path));
  const pusher = { job, mirror, branch: ownBranchOf(job.request, record?.branch), start: record?.start, pack, scratch };
  const verdicts = new Map<string, Verdict>();
  for (const update of asked.updates)
    if (!verdicts.has(update.ref)) verdicts.set(update.ref, await push(pusher, update));
  return { type, start: pushReport(asked, verdicts) };
}

async function saveBody({ request, scratch }: Exchange, mostMebibytes: number): Promise<string> {
  const file = join(scratch, 'body');
  async function* limited(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
    let bytes = 0;
    for await (const chunk of chunks) {
      bytes += chunk.length;
      if (bytes > mostMebibytes * MIB) throw new Refusal(413, `a request may have ${mostMebibytes} MiB at most`);
      yield chunk;
    }
  }
  const decoder = request.headers['content-encoding'] === 'gzip' ? createGunzip() : new PassThrough();
  // The request outlives a refusal, so that the refusal can be sent.
  await pipeline(request.iterator({ destroyOnReturn: false }), decoder, limited, createWriteStream(file));
  return file;
}
