import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { type Home, readSettings } from '../home/home.ts';
import {
  isSecretName,
  type Settings,
  sectionOf,
  textsOf,
  textWithoutSecrets,
  withoutSecrets,
} from '../home/secrets.ts';
import type { Login, Setup, Transcripts } from '../types.ts';
import { bypasses, chosenMode } from './mode.ts';
import { claudeConfigFile, claudeFolder, KEY_END } from './setup.ts';
import { withTrust } from './trust.ts';

export const keyAdvice = 'export ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`';

const API = 'https://api.anthropic.com';
const KEY_VARIABLES = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN'];
const LOGIN_FILE = '.credentials.json';
const OWN_HOSTS = ['api.anthropic.com', 'platform.claude.com', 'console.anthropic.com'];

/** Its own variables, but for those that name a place outside, or describe a Claude Code that started us. */
const OWN_VARIABLE = /^(ANTHROPIC|CLAUDE|DISABLE|ENABLE|MAX|MCP|BASH_DEFAULT|BASH_MAX|API_TIMEOUT)_/;
const NOT_FOR_INSIDE = /DIR$|_URL$|_FILE|_PORT$|_SOCKET|ENTRYPOINT|SESSION|_PID$/;
/** Each keeps it from calling a host that is closed. */
const QUIET = ['CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC', 'CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL'];
/** These print credentials. */
const HELPERS = ['apiKeyHelper', 'awsAuthRefresh', 'awsCredentialExport', 'gcpAuthRefresh', 'otelHeadersHelper'];
/** The rest of its state file is the account, and the history of other projects. */
const PREFERENCES = ['theme', 'editorMode', 'autoCompactEnabled', 'bypassPermissionsModeAccepted', 'mcpServers'];
const PLUGIN_PARTS = ['cache', 'marketplaces', 'installed_plugins.json', 'known_marketplaces.json'];
/** What the mode `bypassPermissions` allows anyway, unless the machine's managed settings forbid it. */
const ORDINARY_TOOLS = ['Bash', 'Read', 'Edit', 'Write', 'WebFetch', 'WebSearch'];

const responsesSchema = z.object({ rejected: z.array(z.string()) });

export const transcripts: Transcripts = {
  at: '.claude/projects',
  filesOf: (files, folder, id) =>
    files
      .list(folder)
      .map((project) => join(folder, project, id))
      .flatMap((path) => (files.stat(`${path}.jsonl`) ? [...files.filesUnder(path), `${path}.jsonl`] : [])),
};

interface Own {
  settings: Settings;
  state: Settings;
  /** Its environment, with its settings' laid over it. */
  env: NodeJS.ProcessEnv;
  keys: Record<string, string>;
}

function readOwn({ fullEnv }: Setup): Own {
  const settings = readSettings(join(claudeFolder(fullEnv), 'settings.json'));
  const state = readSettings(claudeConfigFile(fullEnv), 'none');
  const env = { ...fullEnv, ...textsOf(settings.env) };
  const rejected = responsesSchema.safeParse(state.customApiKeyResponses).data?.rejected ?? [];
  const keys = Object.fromEntries(KEY_VARIABLES.map((name) => [name, env[name]?.trim() ?? '']));
  if (rejected.includes(keys.ANTHROPIC_API_KEY?.slice(KEY_END) ?? '')) keys.ANTHROPIC_API_KEY = '';
  // A sign-in to the Console leaves a plain key there.
  if (!Object.values(keys).some(Boolean)) keys.ANTHROPIC_API_KEY = textsOf(state).primaryApiKey ?? '';
  return { settings, state, env, keys };
}

export function findLogin(setup: Setup): Login {
  const { settings, env, keys } = readOwn(setup);
  const isInCloud = ['BEDROCK', 'VERTEX', 'FOUNDRY'].some((name) => env[`CLAUDE_CODE_USE_${name}`]);
  if (Object.values(keys).some(Boolean) || settings.apiKeyHelper || isInCloud) return 'key';
  if (existsSync(join(claudeFolder(setup.fullEnv), LOGIN_FILE))) return 'browser';
  // A model of the operator's own may need none.
  return env.ANTHROPIC_BASE_URL ? 'key' : 'none';
}

export function furnish(home: Home, setup: Setup): void {
  const own = readOwn(setup);
  const folder = claudeFolder(setup.fullEnv);
  const { passEnv, shareLogin } = home.occasion;
  const general = Object.entries(own.settings).filter(([name]) => !HELPERS.includes(name));
  const settings = withoutSecrets(Object.fromEntries(general), passEnv);

  home.showInstructions(folder, '.claude');
  home.showScripts(settings);
  for (const name of HELPERS) home.hideFilesOf(String(own.settings[name] ?? ''));
  home.show(join(folder, 'keybindings.json'), '.claude/keybindings.json');
  for (const part of PLUGIN_PARTS) home.show(join(folder, 'plugins', part), join('.claude/plugins', part));
  // Every run has the same pid, which names its status file.
  home.files.remove('.claude/sessions');

  for (const name of QUIET) home.env[name] = '1';
  for (const [name, value = ''] of Object.entries(own.env)) {
    if (OWN_VARIABLE.test(name) && !NOT_FOR_INSIDE.test(name) && !isSecretName(name))
      home.env[name] = textWithoutSecrets(value);
  }
  home.env.CLAUDE_CONFIG_DIR = join(home.path, '.claude');
  // Without this it refuses the mode to root.
  if (bypasses(setup, true)) home.env.IS_SANDBOX = '1';
  Object.assign(settings, routeModel(home, own), withoutDialogs(settings, setup));
  // That check asks a host that is closed, and `allowHosts` is the list that counts.
  settings.skipWebFetchPreflight ??= true;
  // What the settings name would win over the gateway's address.
  settings.env = Object.fromEntries(Object.entries(sectionOf(settings.env)).filter(([name]) => !(name in home.env)));
  home.writeSettings('.claude/settings.json', settings);

  const isShared = shareLogin && existsSync(join(folder, LOGIN_FILE));
  home.files.remove(join('.claude', LOGIN_FILE));
  if (isShared) {
    const login = home.shareLogin(join(folder, LOGIN_FILE), OWN_HOSTS);
    home.env.CLAUDE_SECURESTORAGE_CONFIG_DIR = join(login, '..');
    home.files.replace(join('.claude', LOGIN_FILE), { linkTo: login });
  }
  home.quietHosts.push(...OWN_HOSTS);
  writeState(home, own.state, isShared);
}

/** Returns the settings that go with it. */
function routeModel(home: Home, { settings: { apiKeyHelper }, env, keys }: Own): Settings {
  const lines = (env.ANTHROPIC_CUSTOM_HEADERS ?? '').split(/\r?\n/).map((line) => /^\s*([\w-]+)\s*:(.*)$/.exec(line));
  const headers = Object.fromEntries(
    lines.flatMap((line) => (line ? [[line[1]?.toLowerCase(), line[2]?.trim()]] : [])),
  );
  // Its other paths manage the account.
  const model = home.routeModel('ANTHROPIC_BASE_URL', env.ANTHROPIC_BASE_URL || API, { under: '/v1/', headers });
  home.env.ANTHROPIC_BASE_URL = model.url;
  if (env.ANTHROPIC_CUSTOM_HEADERS) home.env.ANTHROPIC_CUSTOM_HEADERS = '';
  for (const [name, key] of Object.entries(keys)) if (key) home.env[name] = model.standIn(name, key);
  if (typeof apiKeyHelper !== 'string') return {};
  return { apiKeyHelper: `echo ${model.standIn('apiKeyHelper', { argv: ['sh', '-c', apiKeyHelper] })}` };
}

/** Also for a Claude Code that another program starts, without our arguments. */
function withoutDialogs(settings: Settings, setup: Setup): Settings {
  if (chosenMode(setup)) return {};
  const permissions = sectionOf(settings.permissions);
  const allow = [permissions.allow ?? [], ORDINARY_TOOLS].flat();
  return {
    permissions: { defaultMode: 'acceptEdits', ...permissions, allow },
    ...(bypasses(setup, true) && { skipDangerousModePermissionPrompt: true }),
  };
}

function writeState(home: Home, own: Settings, isLoginShared: boolean): void {
  const { cwd, trusted, passEnv } = home.occasion;
  const file = '.claude/.claude.json';
  const earlier = home.earlierSettings(file);
  const preferences = withoutSecrets(Object.fromEntries(PREFERENCES.map((name) => [name, own[name]])), passEnv);
  home.showScripts(preferences);
  const isTrustedByOperator = sectionOf(sectionOf(own.projects)[cwd]).hasTrustDialogAccepted === true;
  const projects = Object.entries(sectionOf(earlier.projects)).map(([path, each]) => [path, sectionOf(each)] as const);
  const state = {
    ...{ ...earlier, ...preferences, projects: Object.fromEntries(projects), hasCompletedOnboarding: true },
    // After its first turn it would offer another permission mode, in a dialog.
    ...{ hasSeenAutoDefaultNudge: true, hasSeenAutoDefaultNotice: true },
    oauthAccount: isLoginShared ? own.oauthAccount : undefined,
    customApiKeyResponses: { approved: [home.env.ANTHROPIC_API_KEY?.slice(KEY_END) ?? []].flat(), rejected: [] },
  };
  home.writeSettings(file, withTrust(state, isTrustedByOperator ? [cwd, ...trusted] : trusted, cwd) ?? state);
}
