import { AGENT_PROGRAMS, findProgram, runProgram } from '../../../../libs/machine/programs.ts';
import { normalHost, PUBLIC_HOST } from '../../../../libs/platform/github/platform.ts';

const REPOSITORY =
  /^(?:(?:[a-z+]+:\/\/)?(?:[^@/]+@)?(?<host>[\w.-]+)(?::\d+\/|[:/]))?(?<name>[\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/i;

/** Reads `owner/repo`, or a repository's web, https or ssh address. */
export function parseRepository(text: string): { host?: string; name: string } | undefined {
  const { host, name } = REPOSITORY.exec(text.trim())?.groups ?? {};
  return name && !/(^|\/)\.+(\/|$)/.test(name) ? { host: host && normalHost(host), name } : undefined;
}

function hostOfApi(apiUrl: string): string {
  return new URL(apiUrl).hostname.replace(/^api\./, '');
}

export async function repositoryOfRemote(apiUrl: string): Promise<string | undefined> {
  const { output = '' } = await runProgram('git', ['config', '--get-regexp', String.raw`^remote\..*\.url$`]);
  const isOrigin = (line: string): number => Number(line.startsWith('remote.origin.url '));
  return output
    .split('\n')
    .sort((a, b) => isOrigin(b) - isOrigin(a))
    .map((line) => parseRepository(line.slice(line.indexOf(' ') + 1)))
    .find((remote) => remote?.host === PUBLIC_HOST || remote?.host === hostOfApi(apiUrl))?.name;
}

export interface FoundToken {
  value: string;
  /** The variable or command that had it. */
  source: string;
}

export async function findToken(variables: readonly string[], apiUrl: string): Promise<FoundToken | undefined> {
  for (const source of variables) {
    const value = process.env[source]?.trim();
    if (value) return { value, source };
  }
  const { output } = await runProgram('gh', ['auth', 'token', '--hostname', hostOfApi(apiUrl)]);
  return output ? { value: output, source: '`gh auth token`' } : undefined;
}

export function installedAgents(): string[] {
  return Object.entries(AGENT_PROGRAMS).flatMap(([name, program]) => (findProgram(program) ? [name] : []));
}
