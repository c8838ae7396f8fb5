import { readFile } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { buffer } from 'node:stream/consumers';
import { decodeText } from '../../libs/text/decode.ts';
import { errorText } from '../../libs/text/error-text.ts';
import { CliError } from './cli-error.ts';

/** Text from `--<flag>`, `--<flag>-file` or a pipe. */
export async function readText(flag: string, inline: string | undefined, file: string | undefined): Promise<string> {
  if (inline !== undefined && file !== undefined) throw new CliError(2, `give --${flag} or --${flag}-file, not both`);
  if (inline === undefined && file === undefined && process.stdin.isTTY)
    throw new CliError(2, `give --${flag} or --${flag}-file`);
  // Every user of the host can read a process's arguments, and this one may wait long for its answer.
  if (inline !== undefined) process.title = 'the-loop';
  const text = inline ?? decodeText(await readBytes(file ?? '-'));
  if (!text.trim()) throw new CliError(2, `the ${flag} is empty`);
  return text;
}

function readBytes(file: string): Promise<Buffer> {
  return (file === '-' ? buffer(process.stdin) : readFile(file)).catch((error: unknown) => {
    throw new CliError(2, `cannot read ${file}: ${errorText(error)}`);
  });
}

export function localUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user may have no name.
    return process.env.USER || 'operator';
  }
}
