import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parse } from 'smol-toml';
import { homeOf } from '../../config/home.ts';
import { entriesOf } from '../../sandbox/bubblewrap/trail.ts';
import { type Home, readSettings } from '../home/home.ts';
import { isSection, type Settings, sectionOf, textsOf, withoutSecrets } from '../home/secrets.ts';
import type { Login, Setup, Transcripts } from '../types.ts';

export const keyAdvice = 'run `codex login --with-api-key`, or export OPENAI_API_KEY';

const API = 'https://api.openai.com/v1';
const OWN_HOSTS = ['chatgpt.com', 'ab.chatgpt.com', 'auth.openai.com', 'api.openai.com'];
/** No setting keeps it from asking there as it starts. */
const ANNOUNCEMENTS_HOST = 'raw.githubusercontent.com';
const LOGIN_FILE = 'auth.json';
const MODEL_SETTING = /^\s*(model_providers?|openai_base_url)\s*[.=]/;
/** Each would call a host that is closed. The operator's own settings win. */
const QUIET = {
  check_for_update_on_startup: false,
  analytics: { enabled: false },
  features: { plugins: false, apps: false },
  tui: { show_tooltips: false },
};

export const transcripts: Transcripts = {
  at: '.codex/sessions',
  // A day at a time, since a listing has a limit.
  filesOf(files, folder, id): string[] {
    const below = (paths: string[]): string[] =>
      paths.flatMap((path) => files.list(path).map((name) => join(path, name)));
    return below(below(below(below([folder])))).filter((path) => path.endsWith(`-${id}.jsonl`));
  },
};

export function codexFolder({ fullEnv: env }: Pick<Setup, 'fullEnv'>): string {
  return env.CODEX_HOME || join(homeOf(env), '.codex');
}

/** Takes the `-c` arguments that say where the model is out of the rest. In a sandbox, the gateway follows those. */
export function splitModelArguments(words: readonly string[]): { overrides: string[]; others: string[] } {
  const [overrides, others]: [string[], string[]] = [[], []];
  for (const word of words.flatMap((each) => /^(--config|-c)=?(\w.*)$/s.exec(each)?.slice(1) ?? [each])) {
    if (!/^(-c|--config)$/.test(others.at(-1) ?? '') || !MODEL_SETTING.test(word)) others.push(word);
    else if (others.pop()) overrides.push(word);
  }
  return { overrides, others };
}

function merge(base: Settings, over: Settings): Settings {
  const entries = Object.entries(over).map(([name, value]) => [
    name,
    isSection(value) ? merge(sectionOf(base[name]), value) : value,
  ]);
  return { ...base, ...Object.fromEntries(entries) };
}

/** As Codex does, it takes a value that is not TOML for a string. */
function parseOverride(override: string): Settings {
  try {
    return parse(override);
  } catch {
    return parse(override.replace(/=(.*)$/s, (_, value: string) => `=${JSON.stringify(value.trim())}`));
  }
}

function storedKey(setup: Setup): string | undefined {
  return textsOf(readSettings(join(codexFolder(setup), LOGIN_FILE), 'none')).OPENAI_API_KEY;
}

function readOwn(setup: Setup): { settings: Settings; key: string | undefined } {
  const folder = codexFolder(setup);
  const { overrides } = splitModelArguments([...setup.args, ...setup.extraArgs]);
  const { CODEX_API_KEY, OPENAI_API_KEY } = setup.fullEnv;
  return {
    settings: overrides.map(parseOverride).reduce(merge, readSettings(join(folder, 'config.toml'))),
    key: CODEX_API_KEY || storedKey(setup) || OPENAI_API_KEY || undefined,
  };
}

export function findLogin(setup: Setup): Login {
  const { settings, key } = readOwn(setup);
  const name = String(settings.model_provider ?? 'openai');
  // Another provider brings its own key.
  if (key || (name !== 'openai' && !sectionOf(sectionOf(settings.model_providers)[name]).requires_openai_auth))
    return 'key';
  const isInKeyring = settings.cli_auth_credentials_store === 'keyring';
  return isInKeyring || existsSync(join(codexFolder(setup), LOGIN_FILE)) ? 'browser' : 'none';
}

export function furnish(home: Home, setup: Setup): void {
  const folder = codexFolder(setup);
  const { settings: own, key } = readOwn(setup);
  const loginFile = join(folder, LOGIN_FILE);
  const isShared = home.occasion.shareLogin && existsSync(loginFile) && !storedKey(setup);
  const usedKey = isShared ? undefined : key;
  const inside = join(home.path, '.codex');

  function write(name: string, written: Settings, defaults: Settings = {}): void {
    const { projects, hooks, sqlite_home, log_dir, ...general } = written;
    const settings = withoutSecrets({ ...general, hooks: { ...sectionOf(hooks), state: {} } }, home.occasion.passEnv);
    const providers = Object.entries(sectionOf(written.model_providers));
    settings.model_providers = Object.fromEntries(
      providers.map(([id, provider]) => [id, routeProvider(home, id, sectionOf(provider), setup, usedKey)]),
    );
    // A hook is trusted under the path of its file.
    const state = Object.entries(sectionOf(sectionOf(hooks).state)).map(([id, each]) => [
      id.replace(folder, inside),
      each,
    ]);
    const here = Object.entries(sectionOf(projects)).filter(([path]) => `${home.occasion.cwd}/`.startsWith(`${path}/`));
    const trust = { hooks: { state: Object.fromEntries(state) }, projects: Object.fromEntries(here) };
    home.showScripts(settings);
    home.writeSettings(join('.codex', name), [settings, trust].reduce(merge, defaults));
  }

  home.showInstructions(folder, '.codex');
  home.showInstructions(join(home.occasion.ownHome, '.agents'), '.agents');
  const hooks = withoutSecrets(readSettings(join(folder, 'hooks.json'), 'none'), home.occasion.passEnv);
  home.showScripts(hooks);
  home.files.remove('.codex/hooks.json');
  if (hooks.hooks) home.writeSettings('.codex/hooks.json', hooks);
  for (const { name } of entriesOf(folder).filter((entry) => entry.name.endsWith('.config.toml')))
    write(name, readSettings(join(folder, name), 'none'));

  // A person may have answered a dialog in an earlier run.
  const earlier = home.earlierSettings('.codex/config.toml');
  const answered = {
    projects: sectionOf(earlier.projects),
    hooks: { state: sectionOf(sectionOf(earlier.hooks).state) },
  };
  // Its own sandbox would close the gateway and `.git`. An operator's own choice of one stands.
  const sandbox = own.default_permissions ? {} : { sandbox_mode: 'danger-full-access' };
  const defaults = { ...QUIET, ...answered, ...sandbox, sandbox_workspace_write: { network_access: true } };
  const { openai_base_url: given, cli_auth_credentials_store, ...rest } = own;
  // That variable may be meant for another program, so it counts only with the key beside it.
  const { OPENAI_API_KEY, OPENAI_BASE_URL } = setup.fullEnv;
  const url = String(given ?? (usedKey ? (usedKey === OPENAI_API_KEY && OPENAI_BASE_URL) || API : ''));
  const model = url ? home.routeModel('openai_base_url', url) : undefined;
  write('config.toml', { ...rest, ...(model && { openai_base_url: model.url }) }, defaults);

  home.env.CODEX_HOME = inside;
  // It may be furnished for another program, which should stay who it is.
  home.nestsSandbox = basename(setup.command).includes('codex');
  home.quietHosts.push(...OWN_HOSTS);
  home.quietOnce.push(ANNOUNCEMENTS_HOST);
  home.files.remove(join('.codex', LOGIN_FILE));
  if (isShared) home.files.replace(join('.codex', LOGIN_FILE), { linkTo: home.shareLogin(loginFile, OWN_HOSTS) });
  if (!model || !usedKey) return;
  const login = { auth_mode: 'apikey', OPENAI_API_KEY: model.standIn(LOGIN_FILE, usedKey) };
  home.writeSettings(join('.codex', LOGIN_FILE), login);
  // A harness's own `env` would otherwise hand these over.
  for (const name of ['CODEX_API_KEY', 'OPENAI_API_KEY']) {
    if (setup.env[name]) home.env[name] ??= model.standIn(name, setup.env[name]);
  }
}

function routeProvider(home: Home, id: string, own: Settings, { fullEnv }: Setup, key: string | undefined): Settings {
  const { auth, http_headers, env_http_headers, query_params, ...general } = own;
  const provider = withoutSecrets(general, []);
  const { base_url, env_key, experimental_bearer_token: token } = textsOf(own);
  if (!base_url && !env_key && !token) return provider;
  const named = Object.entries(textsOf(env_http_headers)).map(([name, variable]) => [name, fullEnv[variable]]);
  const pairs = [...Object.entries(textsOf(http_headers)), ...named].filter(([, value]) => value);
  const headers = Object.fromEntries(pairs.map(([name, value]) => [name?.toLowerCase(), value]));
  const query = new URLSearchParams(textsOf(query_params));
  const url = `${base_url ?? API}${query.size > 0 ? `?${query}` : ''}`;
  const model = home.routeModel(`the provider ${id}`, url, { headers });
  provider.base_url = model.url;
  if (env_key && fullEnv[env_key]) home.env[env_key] = model.standIn(env_key, fullEnv[env_key]);
  if (token) provider.experimental_bearer_token = model.standIn('bearer-token', token);
  if (key && own.requires_openai_auth) model.standIn(LOGIN_FILE, key);
  const { command, args = [] } = sectionOf(auth);
  if (command)
    provider.experimental_bearer_token = model.standIn('auth-command', { argv: [command, args].flat().map(String) });
  return provider;
}
