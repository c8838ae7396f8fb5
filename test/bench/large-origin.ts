import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { join } from 'node:path';

const FILES = 20_000;

/** A bare repository of 20,000 different files of 1 KB, a hundred to a folder. Returns its path. */
export function createLargeOrigin(dir: string) {
  const origin = join(dir, 'large.git');
  const files = Array.from({ length: FILES }, (_, index) => {
    const text = `export const value = '${createHash('sha1').update(`${index}`).digest('hex')}';\n`.repeat(16);
    return `M 644 inline src/part-${Math.floor(index / 100)}/file-${index}.ts\ndata ${text.length}\n${text}\n`;
  });
  const commit = 'commit refs/heads/trunk\ncommitter maintainer <maintainer@example.com> 0 +0000\ndata 5\nStart\n';
  const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' };
  execFileSync('git', ['init', '--quiet', '--bare', '--initial-branch=trunk', origin], { env });
  execFileSync('git', ['-C', origin, 'fast-import', '--quiet', '--depth=0'], { env, input: commit + files.join('') });
  return origin;
}
