import type { Config } from '../config/schema.ts';
import { type Settings, settingsFor } from '../config/settings.ts';
import { type Finding, warned } from '../domain/finding.ts';

/** What `doctor` and `init` need of a platform. They run while no service does, so it asks the platform itself. */
export interface PlatformSetup {
  /** Changes nothing. */
  examine(config: Config, env: NodeJS.ProcessEnv): Promise<Finding[]>;
  /** The variable in which docker-compose.yml hands the token on. */
  tokenVariable: string;
  token(config: Config, env: NodeJS.ProcessEnv): string | undefined;
  /** Remedies for its settings that would not work from inside the containers. */
  composeProblems?(config: Config): string[];
}

/** A platform that `init` can write a config for. Repositories are `owner/repo`. */
export interface GuidedSetup extends PlatformSetup {
  /** The sections of a config file that hold these choices. */
  sections(choices: { apiUrl?: string; webhook?: boolean; webhookPort?: number }): Record<string, unknown>;
  findToken(config: Config): Promise<FoundToken | undefined>;
  /** The command after which `findToken` finds one. */
  signInCommand: string;
  /** The repository that the working directory is a clone of. */
  repositoryOfRemote(config: Config): Promise<string | undefined>;
  account(config: Config, token: string): Account;
  labelFix(repository: string, label: string): string;
}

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

export function checkAccount(check: string, owner: Person, people: readonly string[]): Finding[] {
  const shared = sharedAccount(owner, people);
  return shared ? [warned(check, shared.problem, shared.fix)] : [];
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

const REPOSITORY =
  /^(?:(?:[a-z+]+:\/\/)?(?:[^@/]+@)?(?<host>[\w.-]+)(?::\d+\/|[:/]))?(?<name>[\w.-]+\/[\w.-]+?)(?:\.git)?\/?$/i;

/** Reads `owner/repo`, or a repository's web, https or ssh address. */
export function parseRepository(text: string): { host?: string; name: string } | undefined {
  const { host, name } = REPOSITORY.exec(text.trim())?.groups ?? {};
  return name && !/(^|\/)\.+(\/|$)/.test(name) ? { host, name } : undefined;
}
