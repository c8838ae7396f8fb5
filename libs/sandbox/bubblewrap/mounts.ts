import { basename, dirname, join } from 'node:path';
import type { Policy } from '../types.ts';
import { SYSTEM, type Toolchain } from './toolchain.ts';
import { contains, follow, parentsOf, type Trail } from './trail.ts';

/** The paths of an installation that no policy decides on. */
export interface Surroundings {
  /** Hidden, unless a policy names exactly one of them. */
  homes: readonly string[];
  /** Hidden even then. What a policy names inside them is shown. */
  secrets: readonly string[];
  /** Our own command. */
  command: readonly string[];
}

const SCRATCH = ['/tmp', '/var/tmp', '/run'];
const PRIVATE_FOLDERS = ['--proc', '/proc', '--dev', '/dev', ...SCRATCH.flatMap((path) => ['--tmpfs', path])];

interface Mount extends Trail {
  access: 'read' | 'write' | 'hide';
  /** It is wanted only where the path would otherwise be out of sight. */
  isToolchain?: boolean;
}

/**
 * bubblewrap's arguments for the file system. Nothing is there unless it is mounted, and the deepest mount decides.
 * So a hidden path needs a mount only inside a visible one, as when the agent's folder contains our state.
 */
export function mountArguments(policy: Policy, around: Surroundings, toolchains: readonly Toolchain[]): string[] {
  const mounts = wantedMounts(policy, around, toolchains);
  const made = new Map<string, Mount['access']>();
  const enclosing = (path: string): string | undefined =>
    parentsOf(path).find((parent) => made.has(parent) || SCRATCH.includes(parent));
  const accessAround = (path: string): Mount['access'] => made.get(enclosing(path) ?? '') ?? 'hide';
  const args: string[] = [];
  const sealed: string[] = [];

  const cwd = follow(policy.cwd)?.real;
  const byPath = new Map(mounts.map((mount) => [mount.real, mount]));
  for (const { real, access, stats, isToolchain } of [...byPath.values()].sort(outermostFirst)) {
    const outer = accessAround(real);
    // The folder that it starts in must exist, even if it is hidden.
    if ((access === outer && real !== cwd) || (isToolchain && outer !== 'hide')) continue;
    // A mount point cannot be renamed. Otherwise the agent could move a folder above this one, and put its own there.
    const between = outer === 'write' ? parentsOf(real).slice(0, parentsOf(real).indexOf(enclosing(real) ?? '')) : [];
    for (const folder of between.reverse()) {
      args.push('--bind', folder, folder);
      made.set(folder, 'write');
    }
    made.set(real, access);
    if (access !== 'hide') args.push(access === 'write' ? '--bind' : '--ro-bind', real, real);
    else if (!stats.isDirectory()) args.push('--ro-bind', '/dev/null', real);
    else {
      args.push('--tmpfs', real);
      sealed.push(real);
    }
  }
  for (const [path, target] of new Map(mounts.flatMap(({ links }) => links.map((link) => [link.path, link.target])))) {
    if (accessAround(path) === 'hide') args.push('--symlink', target, path);
  }
  // Its own /tmp and the like go over a mount of `/`, and under every other.
  args.splice(made.has('/') ? 3 : 0, 0, ...PRIVATE_FOLDERS);
  // Sealed last, since mount points are made in them. A write there would seem to work, and be lost.
  return [...args, ...[...sealed, ...(made.has('/') ? [] : ['/'])].flatMap((path) => ['--remount-ro', path])];
}

/** Of two mounts at one path, the later counts. */
function wantedMounts(policy: Policy, around: Surroundings, toolchains: readonly Toolchain[]): Mount[] {
  const at = (access: Mount['access'], paths: readonly (string | undefined)[]): Mount[] =>
    paths.flatMap((path) => (path && follow(path)) || []).map((trail) => ({ ...trail, access }));
  const hide = (paths: readonly string[]): Mount[] => at('hide', paths).map((mount) => ({ ...mount, links: [] }));
  const [homes, secrets] = [hide(around.homes), hide(around.secrets)];
  const [cwd, writes] = [
    at(policy.isReadOnly ? 'read' : 'write', [policy.cwd]),
    at('write', [...policy.writes, policy.home]),
  ];

  // A link that the agent can write would otherwise choose what its next run is shown.
  const zones = [...cwd.map((mount) => ({ ...mount, access: 'write' })), ...homes, ...writes, ...secrets].sort(
    outermostFirst,
  );
  const isWritable = (path: string): boolean => zones.findLast(({ real }) => contains(real, path))?.access === 'write';
  const isHonest = ({ via }: Trail): boolean => !via.some(isWritable);
  const isSecret = (path: string): boolean => secrets.some(({ real }) => contains(real, path));
  const tools = toolchains
    .flatMap(({ shown }) => shown)
    .filter((trail) => ![trail.real, ...trail.via].some(isSecret))
    .map((trail): Mount => ({ ...trail, access: 'read', isToolchain: true }));
  // A repository's own settings share the folder with ours.
  const repoConfigs = secrets.filter(({ real }) => basename(real) === '.the-loop' && dirname(real) === cwd[0]?.real);
  const reads = [
    ...policy.reads,
    ...around.command,
    ...repoConfigs.map(({ real }) => join(real, 'harness-config.yaml')),
    policy.gateway && dirname(policy.gateway.socket),
  ];
  const toolSecrets = hide(toolchains.flatMap((toolchain) => toolchain.secrets));
  const isHome = (path: string): boolean => homes.some(({ real }) => real === path);
  return [
    ...[...tools, ...at('read', SYSTEM)].filter(isHonest),
    ...toolSecrets.filter(({ real, via }) => via.length === 0 && !isWritable(real)),
    ...homes,
    ...at('read', reads).filter(isHonest),
    ...cwd.filter(({ real }) => !isHome(real)),
    ...writes.filter(isHonest),
    ...hide(policy.hidden),
    ...secrets,
  ];
}

function outermostFirst(one: Trail, other: Trail): number {
  return one.real.length - other.real.length;
}
