import { readFileSync } from 'node:fs';
import { ConfigError } from '../config-error.ts';

const reasons: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder, not a file',
  EACCES: 'permission denied',
};

export function readConfigText(file: string): string {
  try {
    return decodeConfigText(readFileSync(file));
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new ConfigError([`${file}: cannot be read: ${reasons[code] ?? message}.`]);
  }
}

/** UTF-8, or the UTF-16 that Windows tools write, without the byte order mark. */
export function decodeConfigText(bytes: Uint8Array): string {
  return new TextDecoder(encodingOf(bytes)).decode(bytes);
}

// YAML's own rule: without a mark, the first character is ASCII, so its zero byte gives the order away.
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xfe && second === 0xff) || first === 0) return 'utf-16be';
  if ((first === 0xff && second === 0xfe) || second === 0) return 'utf-16le';
  return 'utf-8';
}
