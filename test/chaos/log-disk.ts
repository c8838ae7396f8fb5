import { existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import type { Stack } from '../support/stack.ts';

const MEGABYTES = 96;

/** The disk under the event log: a small tmpfs where one may be mounted, or else a file size limit on audit. */
export async function logDisk({ eventLog, services }: Stack) {
  const folder = dirname(eventLog);
  const filler = join(folder, 'filler');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const mount = ['-t', 'tmpfs', '-o', `size=${MEGABYTES}m,mode=700`, 'tmpfs', folder];
  if (process.getuid?.() === 0 && !(await execa('mount', mount, { reject: false })).failed) {
    return {
      kind: 'a full tmpfs',
      async fill() {
        try {
          writeFileSync(filler, Buffer.alloc(MEGABYTES * 2 ** 20));
        } catch (error) {
          if ((error as NodeJS.ErrnoException).code !== 'ENOSPC') throw error;
        }
      },
      free: async () => rmSync(filler),
      async remove() {
        // Copied out first, for whoever keeps the folder.
        const log = existsSync(eventLog) ? readFileSync(eventLog) : '';
        await execa('umount', ['--lazy', folder]);
        writeFileSync(eventLog, log);
      },
    };
  }
  const limit = async (bytes: number | string) =>
    void (await execa('prlimit', [`--pid=${services.pid('audit')}`, `--fsize=${bytes}:`]));
  return {
    kind: 'a file size limit',
    // A little room is left, so that a line is torn.
    fill: () => limit(statSync(eventLog).size + 100),
    free: () => limit('unlimited'),
    remove: async () => {},
  };
}
