import type { Config } from '../config/schema.ts';
import { lendsToken, peopleOn, type Settings, settingsFor, variantsOf } from '../config/settings.ts';
import { type Finding, warned } from '../domain/finding.ts';
import { runProgram } from '../machine/programs.ts';

/** What `doctor` and `init` need of a platform. They run while no service does, so it asks the platform itself. Repositories are `owner/repo`. */
export interface PlatformSetup {
  /** Changes nothing. */
  examine(config: Config, env: NodeJS.ProcessEnv): Promise<Finding[]>;
  /** The variable in which docker-compose.yml hands the token on. */
  tokenVariable: string;
  token(config: Config, env: NodeJS.ProcessEnv): string | undefined;
  /** Remedies for its settings that would not work from inside the containers. */
  composeProblems?(config: Config): string[];
  /** Files that the containers must be able to read, by their keys in the config. */
  mountedFiles?(config: Config): Record<string, string | undefined>;

  /** Whether the server at an address is one of its own. The default platform takes what no other does. */
  recognize?(address: { apiUrl: string } | { repository: string }): Promise<Recognition>;
  /** The sections of a config file that hold these choices. */
  sections(choices: Site & { webhook?: boolean; webhookPort?: number }): Record<string, unknown>;
  findToken(config: Config): Promise<FoundToken | undefined>;
  /** What to do so that `findToken` finds one. */
  signInAdvice: string;
  /** The repository that the working directory is a clone of, or that one of these addresses names. */
  repositoryOfRemote(config: Config, addresses?: string[]): Promise<string | undefined>;
  account(config: Config, token: string): Account;
  labelFix(repository: string, label: string, config: Config): string;
}

export interface Site {
  apiUrl?: string;
  /** The private CA of its certificate. */
  caFile?: string;
}

export type Recognition = ({ outcome: 'own' } & Site) | { outcome: 'other' } | { outcome: 'unknown'; error: string };

export const LABEL_LOOK = { color: '5319e7', description: 'the-loop may start a coding agent on this' };

export interface FoundToken {
  value: string;
  /** The variable or command that had it. */
  source: string;
}

/** What is thrown here is worded for the operator. */
export interface Account {
  owner(): Promise<({ outcome: 'known' } & Person) | { outcome: 'refused'; by: string }>;
  /** Undefined when nobody has that login. */
  findPerson(login: string): Promise<Person | undefined>;
  findLabel(repository: string, label: string): Promise<'present' | 'missing'>;
  createLabel(repository: string, label: string): Promise<void>;
}

export interface Person {
  login: string;
  id: number;
}

/** What to tell an operator whose token belongs to someone who is obeyed. `people` are those of its platform. */
export function sharedAccount(
  { login, id }: Person,
  people: readonly string[],
): { problem: string; fix: string } | undefined {
  if (!people.includes(login.toLowerCase()) && !people.includes(`id:${id}`)) return undefined;
  return {
    problem: `the-loop posts as ${login}, who is also obeyed, so what an agent posts with that login can pass for their request`,
    fix: 'give the-loop the token of a separate account that is not in routing.authorizedUsers',
  };
}

export function checkAccount(check: string, owner: Person, config: Config, provider: string): Finding[] {
  const people = peopleOn(config, provider);
  const shared = sharedAccount(owner, people);
  const lender = variantsOf(config).find(({ settings }) => lendsToken(config, settings));
  const mayBeObeyed = shared || people.some((entry) => /^(team|role):/.test(entry));
  if (!lender || !mayBeObeyed) return shared ? [warned(check, shared.problem, shared.fix)] : [];
  const cause = lender.settings.sandbox.enabled
    ? `${lender.section}.passEnv hands it the token`
    : `${lender.section}.sandbox.enabled is false`;
  const problem = `${owner.login} cannot approve, sign off or waive in the process: the-loop posts with that login, and so can an agent, since ${cause}`;
  return [warned(check, problem, 'give the-loop the token of a separate account, or change that setting')];
}

export interface WatchedRepository {
  repository: string;
  label: string;
}

export function polledRepositories(config: Config, provider: string): WatchedRepository[] {
  return config.polling.sources
    .filter((source) => source.provider === provider)
    .flatMap(({ repos, label }) =>
      repos.map((repository) => ({
        repository,
        label: label || settingsOf(config, provider, repository).autoExecuteLabel,
      })),
    );
}

/** `repository` is `owner/repo`. */
export function settingsOf(config: Config, provider: string, repository: string): Settings {
  const [owner = '', repo = ''] = repository.split('/');
  return settingsFor(config, { provider, owner, repo });
}

const NAME = String.raw`(?<name>[\w.-]+/[\w.-]+?)(?:\.git)?/?`;
const WEB_ADDRESS = new RegExp(
  String.raw`^(?<scheme>https?://)(?:[^@/]+@)?(?<site>(?<host>[\w.-]+)(?::\d+)?(?:/[\w.~-]+)*)/${NAME}$`,
  'i',
);
const REPOSITORY = new RegExp(String.raw`^(?:(?:[a-z+]+://)?(?:[^@/]+@)?(?<host>[\w.-]+)(?::\d+/|[:/]))?${NAME}$`, 'i');

/** Reads `owner/repo`, or a repository's web, https or ssh address. A web address may have a sub-path. */
export function parseRepository(text: string): { host?: string; site?: string; name: string } | undefined {
  // The page of a ticket is no repository on a sub-path.
  if (/\/\/.*\/.*\/.*\/(issues|pulls?|tree|src)\/[^/]+\/?$/.test(text)) return undefined;
  const {
    scheme = 'https://',
    host,
    site = host,
    name,
  } = (WEB_ADDRESS.exec(text.trim()) ?? REPOSITORY.exec(text.trim()))?.groups ?? {};
  return name && !/(^|\/)\.+(\/|$)/.test(name) ? { host, site: site && scheme + site, name } : undefined;
}

/** The first repository among these addresses, or else among this clone's, that is on the server of `url`. An ssh address has no port to go by. */
export async function repositoryOn(
  url: string,
  isHost: (host: string) => boolean,
  addresses?: string[],
): Promise<string | undefined> {
  const isPort = (site = ''): boolean => URL.canParse(site) && ['', new URL(url).port].includes(new URL(site).port);
  return (addresses ?? (await listRemotes()))
    .map(parseRepository)
    .find((each) => each?.host && isHost(each.host.toLowerCase()) && isPort(each.site))?.name;
}

/** The addresses of the clone that we stand in, `origin`'s first. */
export async function listRemotes(): Promise<string[]> {
  const { output = '' } = await runProgram('git', ['config', '--get-regexp', String.raw`^remote\..*\.url$`]);
  const isOrigin = (line: string): number => Number(line.startsWith('remote.origin.url '));
  const lines = output.split('\n').filter(Boolean);
  return lines.sort((a, b) => isOrigin(b) - isOrigin(a)).map((line) => line.slice(line.indexOf(' ') + 1));
}
