import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { realpathSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { noteAbout } from '../runtime/installation.ts';
import { readSecretFile, writeSecretFile } from '../runtime/secret-file.ts';
import { readConfigText } from './yaml/read-config-text.ts';

// A config names programs to run and addresses to send tokens to, and anyone can put one in a repository.

/** `made`: by `the-loop init`. `read`: the operator has accepted what it holds. */
type Grounds = 'made' | 'read';

/** `replaced`: it has changed, and git tracks it, so the change may have come with a checkout. */
export type Trust = 'trusted' | 'unknown' | 'changed' | 'replaced';

export function configIn(folder: string): string {
  return join(folder, '.the-loop', 'cli-config.yaml');
}

export function acceptConfig(file: string, env: NodeJS.ProcessEnv, grounds: Grounds): void {
  writeSecretFile(noteAbout(file, env, 'trust'), `${grounds} ${digestOf(file)}`);
}

export function forgetConfig(file: string, env: NodeJS.ProcessEnv): void {
  rmSync(noteAbout(file, env, 'trust'), { force: true });
}

/** Changes with each acceptance. */
export function acceptanceOf(file: string, env: NodeJS.ProcessEnv): string | undefined {
  try {
    return readSecretFile(noteAbout(file, env, 'trust'));
  } catch {
    // A container cannot see the home folder.
    return undefined;
  }
}

/** A file that the operator made stays theirs through their edits. */
export function trustIn(file: string, env: NodeJS.ProcessEnv): Trust {
  const [grounds, digest] = acceptanceOf(file, env)?.split(' ') ?? [];
  if (!grounds) return 'unknown';
  if (digest === digestOf(file)) return 'trusted';
  if (isTracked(file)) return 'replaced';
  return grounds === 'made' && statSync(file).uid === process.getuid?.() ? 'trusted' : 'changed';
}

export function isTracked(file: string): boolean {
  return [file, realpathSync(file)].some((path) => {
    const args = ['-c', 'core.fsmonitor=false', 'ls-files', '--', `:(icase,literal)${basename(path)}`];
    return spawnSync('git', args, { cwd: dirname(path), env: { PATH: process.env.PATH } }).stdout?.length > 0;
  });
}

export function wordDistrust(file: string, trust: Trust): string {
  const why = trust === 'unknown' ? 'you neither made nor accepted it' : 'it has changed since you accepted it';
  return `${file} is not used: ${why}. It can run programs and be sent your tokens, so read it, then run \`the-loop config trust\` in ${dirname(dirname(file))}.`;
}

function digestOf(file: string): string {
  return createHash('sha256').update(readConfigText(file)).digest('hex');
}
