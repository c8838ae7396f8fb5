import { basename, dirname, join, resolve } from 'node:path';
import type { Config } from './schema.ts';

export function expandHome(path: string, home: string): string {
  return path === '~' || path.startsWith('~/') ? join(home, path.slice(1)) : path;
}

/** What relative paths start from. Never the working directory, so every command finds the same state. */
function baseFolder(file: string | undefined, home: string): string {
  if (file === undefined) return home;
  const folder = dirname(file);
  return basename(folder) === '.the-loop' ? dirname(folder) : folder;
}

/** A copy of `written` with absolute paths, and with the paths that default to one another filled in. */
export function resolvePaths(written: Config, file: string | undefined, home: string): Config {
  const base = baseFolder(file, home);
  const absolute = (path: string): string => resolve(base, expandHome(path, home));
  const absoluteIfSet = (path: string | undefined): string | undefined => (path ? absolute(path) : undefined);
  // A bare name is looked up elsewhere: on PATH, or among tmux's sockets.
  const nameOrPath = (name: string): string => (name.includes('/') ? absolute(name) : name);

  const config = structuredClone(written);
  const { state, eventLog, routing } = config;
  const { workspace, tmux } = routing;
  state.root = absolute(state.root || '.the-loop');
  eventLog.path = absoluteIfSet(eventLog.path) ?? join(state.root, 'logs', 'events.jsonl');
  workspace.root = absoluteIfSet(workspace.root) ?? (routing.spawnWorkdir ? undefined : join(state.root, 'workspace'));
  workspace.gitBinary = nameOrPath(workspace.gitBinary);
  routing.spawnWorkdir = absolute(routing.spawnWorkdir);
  const { app } = config.integrations.github;
  app.privateKeyFile = absoluteIfSet(app.privateKeyFile);
  const { gitea } = config.integrations;
  gitea.caFile = absoluteIfSet(gitea.caFile);
  tmux.binary = nameOrPath(tmux.binary);
  tmux.socket = tmux.socket ? nameOrPath(tmux.socket) : undefined;
  for (const key of TEMPLATE_KEYS) routing[key] ||= undefined;
  for (const [, entry] of entriesOf(config)) {
    for (const key of TEMPLATE_KEYS) entry[key] &&= absolute(entry[key]);
    const { sandbox = {}, harnesses = {}, workspace: { setup = [], teardown = [] } = {} } = entry;
    for (const key of ['readPaths', 'writePaths'] as const) sandbox[key] &&= sandbox[key].map(absolute);
    for (const harness of Object.values(harnesses)) harness.command &&= nameOrPath(harness.command);
    // These run in a checkout, so `./scripts/setup` must stay relative to it.
    for (const step of [...setup, ...teardown]) step.command = expandHome(step.command, home);
  }
  return config;
}

const TEMPLATE_KEYS = ['promptTemplate', 'spawnPromptTemplate'] as const;

type Routing = Config['routing'];

/** The paths that `routing` and an entry of `repositories` may both hold. */
interface Entry extends Partial<Pick<Routing, (typeof TEMPLATE_KEYS)[number] | 'harnesses'>> {
  sandbox?: Partial<Routing['sandbox']>;
  workspace?: Partial<Routing['workspace']>;
}

function entriesOf({ routing, repositories }: Config): [path: string[], entry: Entry][] {
  const own = Object.entries(repositories).map(([name, entry]): [string[], Entry] => [['repositories', name], entry]);
  return [[['routing'], routing], ...own];
}

export function templatesIn(config: Config): { path: string[]; template: string }[] {
  return entriesOf(config).flatMap(([path, entry]) =>
    TEMPLATE_KEYS.flatMap((key) => (entry[key] ? { path: [...path, key], template: entry[key] } : [])),
  );
}
