import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, relative, sep } from 'node:path';
import type { Harness } from '../../../libs/agents/harness.ts';
import { errorText } from '../../../libs/runtime/error-text.ts';
import type { Visit } from '../visit.ts';

/** A pull request whose head we have not seen counts as a fork. */
export function isFork({ record: { item } }: Visit): boolean {
  return item.kind === 'pull' && (item.head?.fromFork ?? true);
}

/** The directory that the agent runs in, checked out if need be. */
export async function prepareDirectory(visit: Visit, slug: string): Promise<{ cwd: string } | { error: string }> {
  const { runner, state, record } = visit;
  // A conversation resumes only where it began.
  if (state.cwd && !state.checkout && existsSync(state.cwd)) return { cwd: state.cwd };
  if (!runner.checkouts) {
    const cwd = visit.routing.spawnWorkdir;
    return existsSync(cwd) ? { cwd } : { error: `routing.spawnWorkdir names ${cwd}, which does not exist` };
  }
  const { item } = record;
  const pull =
    item.kind === 'pull' ? { number: item.number, branch: item.head?.branch, fromFork: isFork(visit) } : undefined;
  const result = await runner.checkouts.prepare({ ...item.code, ref: visit.ref, slug, pull, existing: state.checkout });
  if (result.outcome === 'failed') return result;
  const { path, strategy, branch } = result.checkout;
  if (result.outcome === 'created') visit.log('workspace.prepared', { strategy, checkout: path, branch });
  state.checkout = result.checkout;
  return { cwd: path };
}

/** Pre-answers the trust dialog, and returns the directories. A failure costs a dialog, so the spawn goes on. */
export async function trustDirectories(visit: Visit, harness: Harness, cwd: string): Promise<string[]> {
  const { harnessTrust, workspace } = visit.routing;
  if (!harnessTrust.enabled || !harness.trust) return [];
  const home = visit.runner.environment.inherited.HOME ?? homedir();
  const root = harnessTrust.scope === 'workspace-root' ? workspace.root : undefined;
  const applied = directoriesToTrust({ cwd, mainClone: visit.state.checkout?.mainClone, root, home });
  const fields = { harness: visit.state.harness, cwd };
  try {
    await visit.runner.trust(harness, { harnessName: visit.state.harness, directories: applied, cwd });
    visit.log('workspace.trusted', { ...fields, applied });
  } catch (error) {
    visit.log('workspace.trust_failed', { ...fields, error: errorText(error) });
  }
  return applied;
}

/** Agents look up a worktree under its main clone's real path. */
export function directoriesToTrust(paths: { cwd: string; mainClone?: string; root?: string; home: string }): string[] {
  const { cwd, mainClone, root, home } = paths;
  const real = (path: string): string => (existsSync(path) ? realpathSync(path) : path);
  const contains = (outer: string, inner: string): boolean => {
    const between = relative(real(outer), real(inner));
    return between.split(sep)[0] !== '..' && !isAbsolute(between);
  };
  // A root that contains the home directory is that directory, `/`, or something as broad.
  const isNarrowRoot = root !== undefined && contains(root, cwd) && !contains(root, home);
  const directories = [cwd, ...(mainClone ? [mainClone] : []), ...(isNarrowRoot ? [root] : [])];
  return [...new Set(directories.flatMap((path) => [path, real(path)]))];
}
