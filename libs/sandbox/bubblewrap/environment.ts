import { execa } from 'execa';
import { FALLBACK_AUTHOR } from '../../domain/checkout.ts';
import { shellWord } from '../../text/escape.ts';

/** These name a file or folder, which is shown too. */
export const CERTIFICATE_VARIABLES = [
  ...['SSL_CERT_FILE', 'SSL_CERT_DIR', 'NODE_EXTRA_CA_CERTS', 'REQUESTS_CA_BUNDLE', 'CURL_CA_BUNDLE'],
];

/** Who and where the operator is, and which toolchain they chose. None can hold a secret. */
const USUAL = [
  ...['PATH', 'USER', 'LOGNAME', 'SHELL', 'LANG', 'LANGUAGE', 'TZ', 'COLORTERM', 'NO_COLOR'],
  ...['GIT_AUTHOR_NAME', 'GIT_AUTHOR_EMAIL', 'GIT_COMMITTER_NAME', 'GIT_COMMITTER_EMAIL', 'EMAIL'],
  ...['JAVA_HOME', 'GOROOT', 'DOTNET_ROOT', 'VIRTUAL_ENV', 'CONDA_PREFIX'],
  ...['PYENV_VERSION', 'RBENV_VERSION', 'RUSTUP_TOOLCHAIN'],
  ...CERTIFICATE_VARIABLES,
];

export function allowedVariables(env: NodeJS.ProcessEnv, passEnv: readonly string[]): Record<string, string> {
  const names = [...USUAL, ...passEnv, ...Object.keys(env).filter((name) => /^LC_[A-Z]+$/.test(name))];
  // Only a copy of the environment lacks the secrets that `init` stored.
  const exported = { ...env };
  return Object.fromEntries(names.flatMap((name) => (exported[name] === undefined ? [] : [[name, exported[name]]])));
}

/** A script that sets the variables. A shell cannot pass on one with an odd name. */
export function exportScript(variables: Record<string, string>): string {
  return Object.entries(variables)
    .filter(([name]) => /^[A-Za-z_]\w*$/.test(name))
    .map(([name, value]) => `export ${name}=${shellWord(value)}`)
    .join('\n');
}

/** The system's git settings with the operator's name and address. The rest of their own may hold logins. */
export async function gitSettings(git: string, env: NodeJS.ProcessEnv): Promise<string> {
  const options = { env, extendEnv: false, cwd: '/', stdin: 'ignore', reject: false, timeout: 10_000 } as const;
  const { stdout = '' } = await execa(git, ['config', '--get-regexp', '^user\\.(name|email)$'], options);
  const identity = [...stdout.matchAll(/^user\.(name|email) (.+)$/gm)].map(
    ([, key, value = '']) => `${key} = "${value.replace(/["\\]/g, '\\$&')}"`,
  );
  // The later word counts, and any counts for more than EMAIL.
  const fallback = [
    '[user]',
    `name = ${FALLBACK_AUTHOR.name}`,
    ...(env.EMAIL ? [] : [`email = ${FALLBACK_AUTHOR.email}`]),
  ];
  return [...fallback, '[include]', 'path = /etc/gitconfig', '[user]', ...identity].join('\n');
}
