import { spawnSync } from 'node:child_process';
import { appendFileSync, mkdirSync, renameSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';

export const MAY_MOUNT = process.getuid?.() === 0 && spawnSync('unshare', ['--mount', 'true']).status === 0;

const ROOMY = 'size=4g';
const MARGIN_BYTES = 8 * 2 ** 20;

export interface Disk {
  fill(): Promise<unknown>;
  free(): Promise<unknown>;
}

/** Mounts a tmpfs on `folder`. It is filled by shrinking it, and kept full whatever is removed from it. */
export async function smallDisk(folder: string, cleanUps: (() => unknown)[]): Promise<Disk> {
  const filler = join(folder, 'filler');
  const piece = Buffer.alloc(2 ** 20);
  let topping: NodeJS.Timeout | undefined;
  function topUp(): void {
    try {
      for (;;) appendFileSync(filler, piece);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOSPC') throw error;
    }
  }

  mkdirSync(folder, { recursive: true, mode: 0o700 });
  await execa('mount', ['-t', 'tmpfs', '-o', `${ROOMY},mode=700`, 'tmpfs', folder]);
  cleanUps.push(async () => {
    clearInterval(topping);
    const isKept = process.env.KEEP_TEST_FOLDERS && (await execa('cp', ['-a', folder, `${folder}.kept`]));
    await execa('umount', ['--lazy', folder]);
    if (!isKept) return;
    rmSync(folder, { recursive: true });
    renameSync(`${folder}.kept`, folder);
  });
  return {
    async fill() {
      const { blocks, bfree, bsize } = statfsSync(folder);
      await execa('mount', ['-o', `remount,size=${(blocks - bfree) * bsize + MARGIN_BYTES}`, folder]);
      topUp();
      topping = setInterval(topUp, 20);
    },
    async free() {
      clearInterval(topping);
      await execa('mount', ['-o', `remount,${ROOMY}`, folder]);
      rmSync(filler);
    },
  };
}

/** For whoever may not mount: the process may write no file beyond `bytes`. */
export function sizeLimit(pid: () => Promise<number | undefined>, bytes: () => number): Disk {
  let limited: number | undefined;
  const limit = (size: number | string) => execa('prlimit', [`--pid=${limited}`, '--core=0', `--fsize=${size}:`]);
  return {
    async fill() {
      limited = await pid();
      await limit(bytes());
    },
    // It may have died of it.
    free: () => limit('unlimited').catch(() => {}),
  };
}
