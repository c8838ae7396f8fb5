import { createHash, randomUUID } from 'node:crypto';
import { rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { RESEND_WINDOW_MS } from '../../libs/api/requests.ts';
import { homeOf } from '../../libs/config/home.ts';
import { readSecretFile, writeSecretFile } from '../../libs/runtime/secret-file.ts';
import { type ApiClient, type Parser, UnansweredError, UnreachableError } from './api-client.ts';
import { CliError } from './cli-error.ts';

/** Posts words that must not arrive twice. Their id is kept until an answer comes, so running the command again is safe. */
export async function postOnce<Answer>(
  api: ApiClient,
  path: string,
  body: object,
  schema: Parser<Answer>,
): Promise<Answer> {
  const name = createHash('sha256')
    .update(JSON.stringify([path, body, process.env.THE_LOOP_WORK_ITEM]))
    .digest('hex');
  const file = join(homeOf(process.env), '.local', 'state', 'the-loop', 'unanswered', name);
  const earlier = ifPossible(() => Date.now() - statSync(file).mtimeMs < RESEND_WINDOW_MS && readSecretFile(file));
  const requestId = earlier || randomUUID();
  const isKept = ifPossible(() => {
    writeSecretFile(file, requestId);
    return true;
  });
  let isOpen = false;
  try {
    return await api.post(path, { ...body, requestId }, schema);
  } catch (error) {
    isOpen = error instanceof UnansweredError || (error instanceof UnreachableError && Boolean(earlier));
    if (!(error instanceof UnansweredError) || !isKept) throw error;
    throw new CliError(error.exitCode, `${error.message}. Run the same command again: it will not arrive twice.`);
  } finally {
    if (!isOpen) ifPossible(() => rmSync(file));
  }
}

/** A home that is read-only or full must not keep the words from being sent. */
function ifPossible<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
