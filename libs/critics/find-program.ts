import { findProgram as findOnPath } from '../machine/programs.ts';
import { builtInOf, type Critic } from './critic.ts';

export function programOf(critic: Critic): string {
  return builtInOf(critic)?.program ?? critic.command;
}

/** A path is relative to the repository's root, like the config that names it. */
export function findProgram(critic: Critic, root: string, env: NodeJS.ProcessEnv): string | undefined {
  return findOnPath(programOf(critic), { ...env, ...critic.env }, root);
}
