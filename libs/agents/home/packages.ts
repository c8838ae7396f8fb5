import { readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { findProgram, runProgram } from '../../machine/programs.ts';
import { addressOf, entryFor } from '../../sandbox/gateway/address.ts';
import { GATEWAY_PORT } from '../../sandbox/gateway/policy.ts';
import { decodeText } from '../../text/decode.ts';
import type { Home } from './home.ts';
import { textWithoutSecrets } from './secrets.ts';

const [CARGO_FILE, UV_FILE] = ['.cargo/config.toml', '.config/uv/uv.toml'];

/** The operator's files that say where packages come from, and the keys that are carried over. The rest may be logins. */
const SOURCE_FILES: Record<string, RegExp> = {
  '.npmrc': /^((@[^:\s]+:)?registry|strict-ssl|ignore-scripts|legacy-peer-deps|min-release-age|audit|fund)$/,
  '.yarnrc': /^(@[^:\s]+:)?registry$/,
  '.yarnrc.yml': /^(npmRegistryServer|enableScripts)$/,
  '.config/pip/pip.conf': /^((extra[-_])?index[-_]url|trusted[-_]host)$/,
  '.pip/pip.conf': /^((extra[-_])?index[-_]url|trusted[-_]host)$/,
  [UV_FILE]: /^(index-url|name|url|default|explicit)$/,
  [CARGO_FILE]: /^(replace-with|registry|index|protocol|default)$/,
  '.config/go/env': /^GO(PROXY|SUMDB|NOSUMDB|PRIVATE|FLAGS)$/,
  '.gemrc': /^:?sources$/,
};
const SOURCE_VARIABLE =
  /^(npm_config_(registry|ignore_scripts)|YARN_(NPM_)?REGISTRY(_SERVER)?|COREPACK_NPM_REGISTRY|PIP_((EXTRA_)?INDEX_URL|TRUSTED_HOST)|UV_(DEFAULT_INDEX|(EXTRA_)?INDEX(_URL)?)|GO(PROXY|SUMDB|NOSUMDB|PRIVATE|FLAGS)|CARGO_REGISTRIES_\w+_INDEX)$/i;
/** A section's heading, or a URL that continues a list. */
const STRUCTURE = /^\s*(\[.*\]|(- )?https?:\/\/\S+)\s*$/;

function sourceLines(name: string, env: NodeJS.ProcessEnv, ownHome: string): string[] {
  const node = findProgram('node', env);
  const npm = (setting: string): string | undefined => env[setting] ?? env[setting.toUpperCase()];
  const elsewhere: Record<string, string[]> = {
    // The sandbox hides the machine's own, which may hold a login too. The last line counts.
    '.npmrc': [
      npm('npm_config_globalconfig') ?? (node ? join(dirname(realpathSync(node)), '../etc/npmrc') : ''),
      '/etc/npmrc',
      npm('npm_config_userconfig') ?? join(ownHome, name),
    ],
    [CARGO_FILE]: [join(env.CARGO_HOME ?? join(ownHome, '.cargo'), 'config.toml')],
  };
  const keyOf = (line: string): string => /^\s*"?(.*?)"?(?:\s*=|:?\s|:$)/.exec(line)?.[1] ?? '';
  return (elsewhere[name] ?? [join(ownHome, name)])
    .flatMap((file) => readLines(file))
    .filter((line) => STRUCTURE.test(line) || SOURCE_FILES[name]?.test(keyOf(line)))
    .map(textWithoutSecrets);
}

function readLines(file: string): string[] {
  try {
    return decodeText(readFileSync(file)).split(/\r?\n/);
  } catch {
    // Its package manager cannot read it either.
    return [];
  }
}

/** Has package managers fetch from where the operator's do, with none of their logins. */
export function furnishPackageSources(home: Home, env: NodeJS.ProcessEnv): void {
  for (const name of Object.keys(SOURCE_FILES)) {
    const lines = sourceLines(name, env, home.occasion.ownHome);
    if (lines.length > 0) home.files.replace(name, `${lines.join('\n')}\n`);
  }
  for (const [name, value = ''] of Object.entries(env)) {
    if (SOURCE_VARIABLE.test(name) && !home.occasion.passEnv.includes(name)) home.env[name] = textWithoutSecrets(value);
  }
  // npm's own look for a newer npm would be a refused host.
  home.env.npm_config_update_notifier = 'false';
  // Java reads neither HOME nor the proxy variables.
  const java = ['http', 'https'].map((kind) => `-D${kind}.proxyHost=127.0.0.1 -D${kind}.proxyPort=${GATEWAY_PORT}`);
  const options = [...java, ...(/\s/.test(home.path) ? [] : [`-Duser.home=${home.path}`])].join(' ');
  for (const name of ['MAVEN_OPTS', 'GRADLE_OPTS'])
    home.env[name] = home.occasion.passEnv.includes(name) ? `${options} ${env[name] ?? ''}` : options;
}

const PIP_DEFAULTS =
  "from pip._internal.models.index import PyPI as p; print(p.simple_url, 'https://' + p.file_storage_domain)";

/** The entries of `allowHosts` for where this machine's package managers fetch from. Nothing is fetched to find out. */
export async function askPackageHosts(env: NodeJS.ProcessEnv, ownHome: string): Promise<string[]> {
  // From `/`, so that the folder in which `init` runs has no say. Corepack and Go would download the program first.
  const options = { cwd: '/', env: { ...env, COREPACK_ENABLE_NETWORK: '0', GOTOOLCHAIN: 'local' } };
  const ask = async (line: RegExp, program: string, ...args: string[]): Promise<string[]> => {
    const output = findProgram(program, env) && (await runProgram(program, args, options)).output;
    return (output ?? '').split('\n').filter((each) => line.test(each));
  };
  const pip = async (): Promise<string[]> => {
    const lines = await ask(/index-url=/, 'python3', '-m', 'pip', 'config', 'list');
    const hasOwnIndex = lines.some((line) => line.includes('.index-url='));
    return [...lines, ...(hasOwnIndex ? [] : await ask(/^http/, 'python3', '-c', PIP_DEFAULTS))];
  };
  const answers = await Promise.all([
    ask(/^(@\S+:)?registry =/, 'npm', 'config', 'list', '--long'),
    ask(/^http/, 'pnpm', 'config', 'get', 'registry'),
    ask(/^http/, 'yarn', 'config', 'get', 'registry'),
    ask(/^http/, 'gem', 'sources', '--list'),
    ask(/^http/, 'go', 'env', 'GOPROXY'),
    ask(/^[\w-]+(\.[\w-]+)+$/, 'go', 'env', 'GOSUMDB').then((hosts) => hosts.map((host) => `https://${host}`)),
    pip(),
    // These two cannot be asked.
    ...[CARGO_FILE, UV_FILE].map((name) => sourceLines(name, env, ownHome)),
  ]);
  const urls = answers.flat().flatMap((line) => line.match(/https?:\/\/[^\s"',|\\]+/g) ?? []);
  return [...new Set(urls.filter((url) => URL.canParse(url)).map((url) => entryFor(addressOf(new URL(url)))))];
}
