import { readFileSync } from 'node:fs';
import { decodeText } from '../../text/decode.ts';
import { ConfigError } from '../config-error.ts';

const reasons: Record<string, string> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder, not a file',
  EACCES: 'permission denied',
};

export function readConfigText(file: string): string {
  try {
    return decodeText(readFileSync(file));
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    throw new ConfigError([`${file}: cannot be read: ${reasons[code] ?? message}.`]);
  }
}
