import { closeSync, existsSync, lstatSync, openSync, readSync } from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { findProgram } from '../../machine/programs.ts';
import { contains, entriesOf, follow, type Trail } from './trail.ts';

export const SYSTEM = ['/usr', '/etc', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/nix/store'];
const SYSTEM_SETTINGS = ['/etc', '/usr/etc', '/usr/local/etc'];

/** What an install keeps beside its `bin`. Settings and logins lie there too, so the rest is not shown. */
const INSTALL_PARTS = [
  ...[
    'bin',
    'sbin',
    'lib',
    'lib64',
    'libexec',
    'include',
    'share',
    'ssl',
    'pyvenv.cfg',
    'package.json',
    'node_modules',
  ],
  // Version managers.
  ...['shims', 'versions', 'version', 'installs', 'plugins', 'tools', 'pyenv.d', 'rbenv.d', 'Cellar', 'opt'],
];
/** An unpacked release of Go, a JDK or Flutter has one of these files, and needs all of its folder. */
const RELEASE_MARKS = ['go.env', 'release', 'bin/flutter', 'bin/mvn', 'bin/gradle'];
const SECRET_NAME = /^(\.?npmrc|\.env(\..*)?|\.netrc|\.pypirc|\.git|\.ssh|\.?(git-)?credentials(\..*)?|auth\.json)$/;
const SCRIPT_NAME = /\.([cm]?[jt]s|py|rb|sh|jar)$/;

/** These look for their installs under HOME, which is another folder inside. */
const MANAGERS = [
  { variable: 'RUSTUP_HOME', folder: '.rustup', shows: ['toolchains', 'settings.toml'] },
  { variable: 'PYENV_ROOT', folder: '.pyenv', shows: INSTALL_PARTS },
  { variable: 'RBENV_ROOT', folder: '.rbenv', shows: INSTALL_PARTS },
  { variable: 'ASDF_DATA_DIR', folder: '.asdf', shows: INSTALL_PARTS },
  { variable: 'MISE_DATA_DIR', folder: '.local/share/mise', shows: INSTALL_PARTS },
  { variable: 'VOLTA_HOME', folder: '.volta', shows: INSTALL_PARTS },
];

/** Gathers what must be readable for programs to run, and the secrets that lie among it. */
export class Toolchain {
  readonly shown: Trail[] = [];
  readonly secrets: string[] = [];
  readonly variables: Record<string, string> = {};
  readonly #seen = new Set<string>();

  /** A folder that contains one of `guarded`, the operator's home first, is too broad to be an install. */
  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly guarded: readonly [home: string, ...others: string[]],
  ) {}

  addMachine(systemSettings: readonly string[] = SYSTEM_SETTINGS): this {
    const [home] = this.guarded;
    for (const folder of systemSettings) this.#hidePrivateSettings(folder);
    for (const folder of pathFolders(this.env)) this.#addProgramFolder(folder, []);
    for (const { variable, folder, shows } of MANAGERS) {
      const root = this.env[variable] || join(home, folder);
      if (!existsSync(root)) continue;
      this.variables[variable] = root;
      for (const part of shows) this.#show(join(root, part), []);
    }
    // What `pip install --user` put on the PATH imports from here.
    const userBase = join(home, '.local');
    const hasUserSite = entriesOf(join(userBase, 'lib')).some(({ name }) => name.startsWith('python'));
    if (hasUserSite && this.#seen.has(join(userBase, 'bin'))) this.variables.PYTHONUSERBASE = userBase;
    return this;
  }

  /** A program or script with its install and its interpreter. Any other file is shown alone. */
  addProgram(name: string, via: readonly string[] = []): this {
    const path = name.includes('/') ? name : findProgram(name, this.env);
    const file = path && isAbsolute(path) ? follow(path, via) : undefined;
    if (!file?.stats.isFile() || via.includes(file.real)) return this;
    this.shown.push(file);
    if (!(file.stats.mode & 0o111) && !SCRIPT_NAME.test(file.real)) return this;
    if (!this.#addInstallOf(file)) this.#show(dirname(file.real), file.via);
    for (const interpreter of interpretersOf(file.real)) this.addProgram(interpreter, [...file.via, file.real]);
    return this;
  }

  /** False when the file lies in no layout that we know. */
  #addInstallOf({ real, via }: Trail): boolean {
    if (isSystem(real)) return true;
    // A package finds what it depends on further up.
    const root = /^(.*?\/node_modules|\/opt\/[^/]+)\//.exec(real)?.[1];
    if (root) this.#show(root, via);
    else if (basename(dirname(real)) === 'bin') this.#addProgramFolder(dirname(real), via);
    else return false;
    return true;
  }

  #addProgramFolder(path: string, from: readonly string[]): void {
    const folder = this.#show(path, from);
    if (!folder || this.#seen.has(folder.real)) return;
    const { real, via } = folder;
    this.#seen.add(real);
    for (const entry of entriesOf(real)) {
      const file = entry.isSymbolicLink() ? follow(join(real, entry.name), via) : undefined;
      if (!file?.stats.isFile() || !(file.stats.mode & 0o111) || file.via.concat(file.real).every(isSystem)) continue;
      this.shown.push(file);
      this.#addInstallOf(file);
    }
    const prefix = dirname(real);
    const [home] = this.guarded;
    if (isSystem(real) || !/^(s?bin|shims)$/.test(basename(real)) || contains(prefix, home)) return;
    // `~/.local/share` holds the data of every program, keyrings included.
    if (prefix === join(home, '.local')) this.#show(join(prefix, 'lib'), via);
    else if (RELEASE_MARKS.some((mark) => follow(join(prefix, mark))?.stats.isFile())) this.#show(prefix, via);
    else for (const part of INSTALL_PARTS) this.#show(join(prefix, part), via);
  }

  #show(path: string, via: readonly string[]): Trail | undefined {
    const trail = existsSync(path) ? follow(path, via) : undefined;
    if (!trail || ['/tmp', ...this.guarded].some((each) => contains(trail.real, each))) return undefined;
    this.shown.push(trail);
    if (isSystem(trail.real)) return trail;
    for (const { name } of entriesOf(trail.real)) if (SECRET_NAME.test(name)) this.secrets.push(join(trail.real, name));
    return trail;
  }

  /** What not every user may read. The operator may be root, or in a group that can. */
  #hidePrivateSettings(folder: string): void {
    for (const entry of entriesOf(folder)) {
      if (entry.isSymbolicLink()) continue;
      const path = join(folder, entry.name);
      const mode = lstatSync(path, { throwIfNoEntry: false })?.mode ?? 0;
      if (!(mode & (entry.isDirectory() ? 0o001 : 0o004)) || entry.name === 'npmrc') this.secrets.push(path);
      else if (entry.isDirectory()) this.#hidePrivateSettings(path);
    }
  }
}

export function pathFolders(env: NodeJS.ProcessEnv): string[] {
  return (env.PATH ?? '').split(':').filter((folder) => isAbsolute(folder));
}

function isSystem(path: string): boolean {
  return SYSTEM.some((folder) => contains(folder, path));
}

/** The words of a `#!` line that may name a program: the first, and for `env` the one that it runs. */
function interpretersOf(file: string): string[] {
  const head = Buffer.alloc(256);
  try {
    const descriptor = openSync(file, 'r');
    readSync(descriptor, head);
    closeSync(descriptor);
  } catch {
    return [];
  }
  const [first, ...rest] = /^#!\s*([^\n\0]+)/.exec(head.toString())?.[1]?.split(/\s+/) ?? [];
  if (!first) return [];
  return [first, ...(basename(first) === 'env' ? rest.filter((word) => !/^-|=/.test(word)).slice(0, 1) : [])];
}
