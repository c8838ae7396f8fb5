import { createHash } from 'node:crypto';
import { mkdir } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import type { Message } from '../../../libs/domain/message.ts';
import type { AttachedFile } from '../../../libs/domain/work-item.ts';
import { failureOf, PlatformError } from '../../../libs/platform/errors.ts';
import { AgentFolder } from '../../../libs/sandbox/agent-files.ts';
import { cleanText } from '../../../libs/text/clean-text.ts';
import type { Pass } from '../runner.ts';
import { homeOf, type Whose } from '../session/confine.ts';

/** For one message, or for a briefing. */
const MOST_FILES = 20;
const MOST_MEBIBYTES = 25;
const TIMEOUT_MS = 60_000;
const RETRY_PAUSES_MS = [1000, 4000];
const FOLDER = 'attachments';

type Saved = { path: string } | { reason: string };

/** After a restart they are fetched again, if their message still waits. */
const downloads = new LRUCache<string, { lines: Promise<string[]>; isOver: boolean }>({ max: 5000 });

/** In the work item's home, which is outside the git tree and goes with the session. */
export function attachmentsOf(whose: Whose): string {
  return join(homeOf(whose), FOLDER);
}

function start(pass: Pass, id: string, files: readonly AttachedFile[]): { lines: Promise<string[]>; isOver: boolean } {
  const key = JSON.stringify([pass.itemId, pass.record.generation, id, files.map(({ url }) => url)]);
  const known = downloads.get(key);
  if (known) return known;
  const download = { lines: saveAll(pass, files), isOver: false };
  void download.lines.then(() => {
    download.isOver = true;
  });
  downloads.set(key, download);
  return download;
}

/** Begins the downloads of a message. Until they are over it is not delivered, but a stop or an interrupt need not wait. */
export function isFetching(pass: Pass, { id, files }: Message): boolean {
  return files !== undefined && !start(pass, id, files).isOver;
}

/** For the agent: where each file is, or why it is missing. */
export async function describeFiles(pass: Pass, id: string, files: readonly AttachedFile[] = []): Promise<string[]> {
  return files.length > 0 ? start(pass, id, files).lines : [];
}

async function saveAll(pass: Pass, files: readonly AttachedFile[]): Promise<string[]> {
  const { runner, itemId, record } = pass;
  const results: (AttachedFile & Saved)[] = [];
  for (const [at, file] of files.entries()) {
    const tooMany = { reason: `only ${MOST_FILES} files are taken at once` };
    results.push({ ...file, ...(at < MOST_FILES ? await save(pass, file) : tooMany) });
  }
  const unsaved = results.filter((result) => 'reason' in result);
  const event = {
    type: 'outcome',
    generation: record.generation,
    outcome: { kind: 'files-unsaved', files: unsaved },
  } as const;
  // The agent is told too, and can say so.
  if (unsaved.length > 0)
    await runner.store.write((transaction) => runner.lanes.inbox.append(transaction, itemId, event)).catch(() => {});
  return results.map(({ url, ...saved }) => {
    const outcome = 'path' in saved ? `is saved as ${saved.path}` : `could not be saved: ${saved.reason}`;
    return cleanText(`The attachment ${url.replace(/\s/g, '')} ${outcome}`).text;
  });
}

async function save(pass: Pass, file: AttachedFile, pauses: number[] = RETRY_PAUSES_MS): Promise<Saved> {
  try {
    const tracker = pass.runner.platforms.tracker(file.place);
    const response = await tracker.download?.(file, file, AbortSignal.timeout(TIMEOUT_MS));
    if (!response) return { reason: "this platform's attachments are not read" };
    const content = await contentOf(response);
    const folder = createHash('sha256').update(file.url).digest('hex').slice(0, 8);
    const path = join(attachmentsOf(pass), folder, nameOf(file, response));
    await mkdir(homeOf(pass), { recursive: true, mode: 0o700 });
    new AgentFolder(homeOf(pass)).replace(path, content);
    return { path };
  } catch (thrown) {
    const { kind, error } = failureOf(thrown);
    const [pause, ...later] = kind === 'transient' ? pauses : [];
    return pause ? setTimeout(pause).then(() => save(pass, file, later)) : { reason: error };
  }
}

async function contentOf({ body }: Response): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > MOST_MEBIBYTES * 2 ** 20)
      throw new PlatformError({ kind: 'permanent', error: `it is larger than ${MOST_MEBIBYTES} MiB` });
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** An agent knows an image by its extension, which a pasted one lacks. */
function nameOf({ name }: AttachedFile, { headers }: Response): string {
  const plain =
    name
      .replace(/%[\da-f]{2}|[^\w.-]/gi, '_')
      .slice(-100)
      .replace(/^[.-]*/, '') || 'file';
  const type = /^(?:image|video)\/([a-z\d]+)/.exec(headers.get('content-type') ?? '')?.[1];
  return extname(plain) || !type ? plain : `${plain}.${type}`;
}
