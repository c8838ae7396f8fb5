import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import { oneShotFor } from '../agents/one-shot.ts';
import type { Critic } from './critic.ts';

export function programOf({ command, harness }: Critic): string {
  return command || (oneShotFor(harness)?.command ?? '');
}

/** A path is relative to the repository's root, like the config that names it. */
export function findProgram(critic: Critic, root: string, env: NodeJS.ProcessEnv): string | undefined {
  return findExecutable(programOf(critic), critic.env.PATH ?? env.PATH, root);
}

/** A bare name is looked up on `searchPath`. Anything relative starts from `root`. */
export function findExecutable(program: string, searchPath: string | undefined, root: string): string | undefined {
  const folders = program.includes('/') ? [''] : (searchPath ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => resolve(root, folder, program)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
