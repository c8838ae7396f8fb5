import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, extname, join } from 'node:path';
import * as toml from 'smol-toml';
import * as yaml from 'yaml';
import { AgentFolder } from '../../sandbox/agent-files.ts';
import { entriesOf } from '../../sandbox/bubblewrap/trail.ts';
import { GATEWAY_URL, type ModelRoute } from '../../sandbox/gateway/policy.ts';
import { decodeText } from '../../text/decode.ts';
import { isSection, SECRET_FILE, type Settings, withoutSecrets } from './secrets.ts';

/** What people write for an agent to read or run. A script beside its settings may be there to print a key. */
const INSTRUCTIONS = /\.md$|^(rules|agents|commands|skills|prompts|hooks|scripts|output-styles)$/;
const SCRIPT_NAME = /\.(md|sh|py|[cm]?[jt]s)$/;
const SCRIPT = /(?<=^|[\s"'])(~|\$HOME|\$\{HOME\})?\/[^\s"';|&]+/g;
const SEARCHED_DEPTH = 4;

export interface Occasion {
  cwd: string;
  /** The operator's own home. */
  ownHome: string;
  passEnv: readonly string[];
  shareLogin: boolean;
  /** Every directory to trust. */
  trusted: readonly string[];
}

/** A home being furnished for one confined run, and what that run must be granted for it. */
export class Home {
  readonly files: AgentFolder;
  readonly reads: string[] = [];
  readonly writes: string[] = [];
  readonly hidden: string[] = [];
  readonly env: Record<string, string> = {};
  readonly models: ModelRoute[] = [];
  readonly agentHosts: string[] = [];
  readonly quietHosts: string[] = [];
  readonly quietOnce: string[] = [];
  nestsSandbox = false;

  constructor(
    readonly path: string,
    readonly occasion: Occasion,
  ) {
    this.files = new AgentFolder(path);
  }

  /** Makes one of the operator's files or folders readable, at its own path and at `at` in this home. */
  show(source: string, at: string): void {
    if (!existsSync(source)) return;
    this.files.replace(at, { linkTo: source });
    this.reads.push(source);
    this.hidden.push(...secretsUnder(source, SEARCHED_DEPTH));
  }

  /** The folders in this home stay real, since agents add to them. */
  showInstructions(folder: string, at: string): void {
    for (const { name } of entriesOf(folder).filter((entry) => INSTRUCTIONS.test(entry.name))) {
      const source = join(folder, name);
      if (!statSync(source, { throwIfNoEntry: false })?.isDirectory()) {
        this.show(source, join(at, name));
        continue;
      }
      this.reads.push(source);
      for (const { name: inner } of entriesOf(source)) {
        if (SECRET_FILE.test(inner)) this.hidden.push(join(source, inner));
        else if (!inner.startsWith('.')) this.show(join(source, inner), join(at, name, inner));
      }
    }
  }

  /** For a program that we know little of. Most keep their settings and instructions under their own name. */
  furnishByName(name: string): void {
    const { ownHome, passEnv } = this.occasion;
    const folders = [`.${name}`, `.config/${name}`];
    const stems = [`.${name}`, `.${name}.conf`].concat(
      folders.flatMap((at) => [name, 'settings', 'config', 'cli-config', 'mcp'].map((stem) => join(at, stem))),
    );
    // A link there is what the operator has given whole.
    const isGiven = (at: string): boolean => [at, dirname(at)].some((path) => this.files.entry(path)?.isSymbolicLink());
    for (const at of folders.filter((each) => !isGiven(each))) this.showInstructions(join(ownHome, at), at);
    for (const at of stems.flatMap((stem) => ['json', 'toml', 'yml', 'yaml'].map((ending) => `${stem}.${ending}`))) {
      const { projects, ...general } = readSettings(join(ownHome, at), 'none');
      if (Object.keys(general).length > 0 && !isGiven(at)) this.writeSettings(at, withoutSecrets(general, passEnv));
    }
  }

  /** The scripts in the operator's home that settings name as a `command`. Without them a guarding hook would let all pass. */
  showScripts(settings: unknown): void {
    const { ownHome } = this.occasion;
    for (const [name, value] of typeof settings === 'object' ? Object.entries(settings ?? {}) : []) {
      if (name !== 'command' || typeof value !== 'string') {
        this.showScripts(value);
        continue;
      }
      for (const [word, home = ''] of value.matchAll(SCRIPT)) {
        const path = join(home && ownHome, word.slice(home.length));
        const stats = existsSync(path) ? statSync(path) : undefined;
        const isScript = stats?.isFile() && (stats.mode & 0o111 || SCRIPT_NAME.test(path));
        if (!isScript || SECRET_FILE.test(basename(path))) continue;
        if (home) this.show(path, `.${word.slice(home.length)}`);
        else this.reads.push(path);
      }
    }
  }

  /** Keeps the files in the operator's home that a command names out of sight, even in a folder that is shown. */
  hideFilesOf(command: string): void {
    const { ownHome } = this.occasion;
    for (const [word, home = ''] of command.matchAll(SCRIPT)) {
      const path = join(home && ownHome, word.slice(home.length));
      const isOwn = path.startsWith(`${ownHome}/.`) && !/\/s?bin\//.test(path);
      if (isOwn && statSync(path, { throwIfNoEntry: false })?.isFile()) this.hidden.push(path);
    }
  }

  writeSettings(at: string, settings: Settings): void {
    this.files.replace(at, formatOf(at).stringify(settings));
  }

  /** As an earlier run left them. */
  earlierSettings(at: string): Settings {
    try {
      return parseSettings(at, this.files.read(at));
    } catch {
      return {};
    }
  }

  /** Has the gateway pass requests on to a model's API. */
  routeModel(name: string, url: string, { under = '/', headers = {} }: Partial<ModelRoute> = {}): Model {
    if (!/^https?:/i.test(url) || !URL.canParse(url)) throw new Error(`the base URL of ${name} is not an http(s) URL`);
    const route: ModelRoute = { name: `${this.models.length}`, url, under, headers, keys: {} };
    this.models.push(route);
    return {
      url: `${GATEWAY_URL}/model/${route.name}`,
      standIn: (variable, key) => {
        const isHandedOver = typeof key === 'string' && this.occasion.passEnv.includes(variable);
        const placeholder = isHandedOver ? key.trim() : `placeholder-for-${variable}`;
        route.keys[placeholder] = typeof key === 'string' ? key.trim() : key;
        return placeholder;
      },
    };
  }

  /**
   * A refresh replaces the file, so its very folder must be shared. What else is in that folder is hidden, or is
   * read-only if it has been shown. Returns the file's real path.
   */
  shareLogin(file: string, hosts: readonly string[]): string {
    const login = realpathSync(file);
    const folder = dirname(login);
    const shown = this.reads.flatMap((path) => (existsSync(path) ? [realpathSync(path)] : []));
    const others = entriesOf(folder).filter((entry) => !entry.isSymbolicLink() && !entry.name.endsWith('.lock'));
    const paths = others.map(({ name }) => join(folder, name));
    this.writes.push(folder);
    this.hidden.push(...paths.filter((path) => path !== login && !shown.includes(path)));
    this.agentHosts.push(...hosts);
    return login;
  }
}

export interface Model {
  /** Its base URL inside the sandbox. */
  url: string;
  /** The placeholder that the gateway will replace by this key. A key whose variable is in `passEnv` is handed over. */
  standIn(variable: string, key: ModelRoute['keys'][string]): string;
}

function formatOf(file: string): { parse(text: string): unknown; stringify(settings: Settings): string } {
  if (extname(file) === '.toml') return toml;
  if (/\.ya?ml$/.test(file)) return yaml;
  return { parse: JSON.parse, stringify: (settings) => JSON.stringify(settings, null, 2) };
}

function parseSettings(file: string, bytes: Buffer | undefined): Settings {
  const text = bytes ? decodeText(bytes) : '';
  const parsed = text.trim() ? formatOf(file).parse(text) : {};
  if (!isSection(parsed)) throw new Error('not a section');
  return parsed;
}

/** One of the operator's files. None if it is missing. A parser's own message could quote a secret. */
export function readSettings(file: string, ifBroken: 'throw' | 'none' = 'throw'): Settings {
  try {
    return parseSettings(file, existsSync(file) ? readFileSync(file) : undefined);
  } catch {
    if (ifBroken === 'none') return {};
    throw new Error(`${file} cannot be read as ${extname(file).slice(1).toUpperCase()}; mend or remove it`);
  }
}

function secretsUnder(folder: string, depth: number): string[] {
  return entriesOf(folder).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isSymbolicLink() || entry.name === 'node_modules') return [];
    // A skill may be about secrets.
    if (SECRET_FILE.test(entry.name) && (entry.isFile() || entry.name.startsWith('.'))) return [path];
    return entry.isDirectory() && depth > 1 ? secretsUnder(path, depth - 1) : [];
  });
}
