import type { z } from 'zod';
import { labelName, port as portSchema } from '../../../../libs/config/field-types.ts';
import { configSchema } from '../../../../libs/config/schema.ts';
import { integrationsSchema } from '../../../../libs/config/sections/integrations.ts';
import { authorizedUsersSchema } from '../../../../libs/config/sections/routing/authorized-users.ts';
import { builtInHarnesses } from '../../../../libs/config/sections/routing/harnesses.ts';
import { statusOf } from '../../../../libs/platform/github/classify-failure.ts';
import { CliError } from '../../cli-error.ts';
import { ask } from './ask.ts';
import { type FoundToken, findToken, installedAgents, parseRepository, repositoryOfRemote } from './detect.ts';
import { connectGitHub, failureText, findLabel, labelFix, ownerAndRepo } from './github-access.ts';

/** The flags of `the-loop init`. */
export interface InitOptions {
  repository?: string[];
  user?: string[];
  agent?: string;
  apiUrl?: string;
  label?: string;
  createLabel?: boolean;
  webhook?: boolean;
  port?: string;
  yes?: boolean;
  force?: boolean;
  tokenOnly?: boolean;
}

export interface Answers {
  /** Each as `owner/repo`. */
  repositories: string[];
  users: string[];
  agent: string;
  apiUrl: string;
  label: string;
  /** The repositories that lack the label and should get it. */
  createLabelIn: string[];
  ingress: 'polling' | 'webhook';
  port: number | undefined;
  token: FoundToken | undefined;
  /** What the operator still has to do. */
  warnings: string[];
}

/** Finds what it can and asks the rest: the repository, the agent, and either the login or about the label. Writes nothing. */
export async function gatherAnswers(options: InitOptions): Promise<Answers> {
  const { api } = parseFlag('--api-url', integrationsSchema, { github: { api: { baseUrl: options.apiUrl } } }).github;
  const label = parseFlag('--label', labelName.min(1, 'is empty'), options.label ?? defaultLabel());
  const port = options.port === undefined ? undefined : parseFlag('--port', portSchema.min(1), Number(options.port));
  const warnings: string[] = [];
  const token = await findToken(api.tokenEnv, api.baseUrl);
  if (!token) warnings.push('no GitHub token was found: run `gh auth login`, then `the-loop init --token-only`');
  const login = token && (await loginOf(token, api.baseUrl, warnings));

  const repositories = await chooseRepositories(options, api.baseUrl);
  const agent = await chooseAgent(options, warnings);
  const named = options.user ?? login ?? (await ask('Your GitHub login', undefined, options));
  if (!named) throw new CliError(2, `say whose comments to obey with --user <login>, as ${warnings[0]}`);
  const users = parseFlag('--user', authorizedUsersSchema.min(1, 'is empty'), splitList([named].flat()));

  const ingress = options.webhook ? 'webhook' : 'polling';
  const answers = { repositories, users, agent, apiUrl: api.baseUrl, label, ingress, port, token, warnings } as const;
  const canSeeGitHub = token && (login || options.user);
  return { ...answers, createLabelIn: canSeeGitHub ? await offerLabel(options, answers, token) : [] };
}

function defaultLabel(): string {
  return configSchema.parse({}).routing.autoExecuteLabel;
}

function parseFlag<Value>(flag: string, schema: z.ZodType<Value>, given: unknown): Value {
  const parsed = schema.safeParse(given);
  if (!parsed.success) throw new CliError(2, `${flag}: ${parsed.error.issues[0]?.message}`);
  return parsed.data;
}

function splitList(values: string[]): string[] {
  return [...new Set(values.flatMap((value) => value.split(/[\s,]+/)).filter(Boolean))];
}

export async function loginOf(token: FoundToken, apiUrl: string, warnings: string[]): Promise<string | undefined> {
  try {
    return (await connectGitHub(apiUrl, token.value).users.getAuthenticated()).data.login;
  } catch (thrown) {
    if (statusOf(thrown) === 401)
      throw new CliError(1, `${apiUrl} refuses the token from ${token.source}; renew it. Nothing was written.`);
    warnings.push(`the token's owner is unknown (${failureText(thrown)})`);
    return undefined;
  }
}

async function chooseRepositories(options: InitOptions, apiUrl: string): Promise<string[]> {
  const given = options.repository ?? (await ask('Repository', await repositoryOfRemote(apiUrl), options));
  const names = splitList([given ?? []].flat()).map((text) => {
    const repository = parseRepository(text);
    if (!repository) throw new CliError(2, `${JSON.stringify(text)} is not a repository; write OWNER/REPO`);
    return repository.name;
  });
  if (names.length > 0) return [...new Set(names)];
  throw new CliError(2, 'name the repository with --repository OWNER/REPO, or run this in a clone of it');
}

async function chooseAgent(options: InitOptions, warnings: string[]): Promise<string> {
  const installed = installedAgents();
  const [first = 'claude', second] = installed;
  const given = options.agent ?? (second && (await ask(`Agent (${installed.join(', ')})`, first, options)));
  const agent = given?.toLowerCase() ?? first;
  if (!builtInHarnesses.includes(agent)) {
    const others = 'Any other agent goes under routing.harnesses in the config.';
    throw new CliError(2, `the agent must be one of ${builtInHarnesses.join(', ')}, not "${agent}". ${others}`);
  }
  if (!installed.includes(agent)) warnings.push(`${agent} is not on PATH: install it, or set routing.defaultHarness`);
  return agent;
}

async function offerLabel(
  options: InitOptions,
  { repositories, label, apiUrl, warnings }: Omit<Answers, 'createLabelIn'>,
  token: FoundToken,
): Promise<string[]> {
  const github = connectGitHub(apiUrl, token.value);
  const lacking: string[] = [];
  for (const repository of repositories) {
    try {
      await github.repos.get(ownerAndRepo(repository));
      if ((await findLabel(github, repository, label)) === 'missing') lacking.push(repository);
    } catch (thrown) {
      warnings.push(`cannot see ${repository}: check its name and the token's access (${failureText(thrown)})`);
    }
  }
  if (lacking.length === 0) return [];
  // A script changes a repository only when it says so.
  const suggestion = options.yes || process.stdin.isTTY ? 'yes' : 'no';
  const question = `Create the label "${label}" in ${lacking.join(', ')}?`;
  if (options.createLabel ?? /^y/i.test((await ask(question, suggestion, options)) ?? '')) return lacking;
  warnings.push(...lacking.map((name) => `${name} has no label "${label}": ${labelFix(name, label)}`));
  return [];
}
