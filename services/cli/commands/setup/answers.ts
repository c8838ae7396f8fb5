import { existsSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { createInterface } from 'node:readline/promises';
import writeFileAtomic from 'write-file-atomic';
import { Scalar, stringify } from 'yaml';
import type { z } from 'zod';
import { installedAgents } from '../../../../libs/agents/drivers.ts';
import { findLoginProblem } from '../../../../libs/agents/home/furnish.ts';
import { askPackageHosts } from '../../../../libs/agents/home/packages.ts';
import { labelName, port as portSchema } from '../../../../libs/config/field-types.ts';
import { homeOf } from '../../../../libs/config/home.ts';
import { type Config, configSchema } from '../../../../libs/config/schema.ts';
import { builtInHarnesses } from '../../../../libs/config/sections/routing/harnesses.ts';
import { authorizedUsersSchema } from '../../../../libs/config/sections/routing/ticket.ts';
import { acceptConfig } from '../../../../libs/config/trust.ts';
import { DEFAULT_PLATFORM } from '../../../../libs/platform/registry.ts';
import {
  type Account,
  type FoundToken,
  type Person,
  parseRepository,
  sharedAccount,
} from '../../../../libs/platform/setup.ts';
import type { Platform } from '../../../../libs/platform/types.ts';
import { writeSecretFile } from '../../../../libs/runtime/secret-file.ts';
import { storedSecretFile } from '../../../../libs/runtime/stored-secrets.ts';
import { errorText } from '../../../../libs/text/error-text.ts';
import { CliError } from '../../cli-error.ts';
import { type Choice, choosePlatform } from './choose-platform.ts';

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
  shareLogin?: boolean;
}

export interface Answers extends Choice, Pick<InitOptions, 'webhook'> {
  /** Each as `owner/repo`. */
  repositories: string[];
  /** As they were named, less the prefix of this platform. */
  users: string[];
  /** By login. A login can pass to someone else after a rename, but an id cannot. */
  ids: Map<string, number>;
  agent: string;
  label: string;
  /** The repositories that lack the label and should get it. */
  createLabelIn: string[];
  port: number | undefined;
  token: FoundToken | undefined;
  sandbox: { allowHosts: string[]; shareLogin?: boolean };
  /** What the operator still has to do. */
  warnings: string[];
}

/** Finds what it can and asks the rest: the repository, the agent, and either the login or about the label. Writes nothing. */
export async function gatherAnswers(options: InitOptions): Promise<Answers> {
  const { webhook } = options;
  const choice = await choosePlatform(options.apiUrl, splitList(options.repository ?? []));
  const { platform, setup } = choice;
  const { title } = platform;
  const config = parseFlag('--api-url', configSchema, setup.sections(choice));
  const cloned = await setup.repositoryOfRemote(config);
  const label = parseFlag('--label', labelName.min(1, 'is empty'), options.label ?? config.routing.autoExecuteLabel);
  const port = options.port === undefined ? undefined : parseFlag('--port', portSchema.min(1), Number(options.port));
  const warnings: string[] = [];
  const allowHosts = askPackageHosts(process.env, homeOf(process.env));
  const token = await setup.findToken(config);
  if (!token)
    warnings.push(`no ${title} token was found: ${setup.signInAdvice}, then run \`the-loop init --token-only\``);
  const account = token && setup.account(config, token.value);
  const owner = account && (await ownerOf(account, token, warnings));
  const login = owner?.login;

  const repositories = parseRepositories(options.repository ?? (await ask('Repository', cloned, options)));
  const agent = await chooseAgent(options, warnings);
  const named = options.user ?? login ?? (await ask(`Your ${title} login`, undefined, options));
  if (!named) throw new CliError(2, `say whose comments to obey with --user <login>, as ${warnings[0]}`);
  const users = parseUsers(platform, named);

  const sandbox = { allowHosts: await allowHosts, shareLogin: options.shareLogin };
  const routing = { ...config.routing, sandbox: { shareLogin: options.shareLogin ?? false } };
  const loginProblem = await findLoginProblem(routing, agent, process.env).catch(errorText);
  if (loginProblem) warnings.push(loginProblem);

  const ids = await findIds(title, users, account, owner, warnings);
  const shared = owner && sharedAccount(owner, users);
  if (shared) warnings.push(`${shared.problem}; ${shared.fix}`);

  const answers = { ...choice, sandbox, repositories, users, ids, agent, label, webhook, port, token, warnings };
  const canLook = account && (login || options.user);
  return { ...answers, createLabelIn: canLook ? await offerLabel(options, config, answers, account) : [] };
}

export function parseFlag<Value>(flag: string, schema: z.ZodType<Value>, given: unknown): Value {
  const parsed = schema.safeParse(given);
  if (!parsed.success) throw new CliError(2, `${flag}: ${parsed.error.issues[0]?.message}`);
  return parsed.data;
}

export function splitList(values: string | string[]): string[] {
  return [...new Set([values].flat().flatMap((value) => value.split(/[\s,]+/)))].filter(Boolean);
}

export async function findIds(
  title: string,
  users: string[],
  account: Account | undefined,
  owner: Person | undefined,
  warnings: string[],
): Promise<Answers['ids']> {
  const ids: Answers['ids'] = new Map();
  for (const login of users.filter((user) => !user.includes(':'))) {
    const person =
      login === owner?.login.toLowerCase()
        ? owner
        : await (account?.findPerson(login).catch(() => 'unknown' as const) ?? 'unknown');
    if (!person) throw new CliError(2, `--user: ${title} has no account named ${login}. Nothing was written.`);
    if (person !== 'unknown') ids.set(login, person.id);
    else
      warnings.push(
        `${login} could not be looked up, so that login is bound to the first account that is seen with it`,
      );
  }
  return ids;
}

export async function ownerOf(account: Account, token: FoundToken, warnings: string[]): Promise<Person | undefined> {
  const owner = await account.owner().catch((thrown: unknown) => {
    warnings.push(`the token's owner is unknown (${errorText(thrown)})`);
    return undefined;
  });
  if (owner?.outcome !== 'refused') return owner;
  throw new CliError(1, `${owner.by} refuses the token from ${token.source}; renew it. Nothing was written.`);
}

export function parseRepositories(given: string | string[] = []): string[] {
  const names = splitList(given).map((text) => {
    const repository = parseRepository(text);
    if (!repository) throw new CliError(2, `${JSON.stringify(text)} is not a repository; write OWNER/REPO`);
    return repository.name;
  });
  if (names.length > 0) return [...new Set(names)];
  throw new CliError(2, 'name the repository with --repository OWNER/REPO, or run this in a clone of it');
}

async function chooseAgent(options: InitOptions, warnings: string[]): Promise<string> {
  const installed = installedAgents();
  const [first = builtInHarnesses[0] ?? '', second] = installed;
  const given = options.agent ?? (second && (await ask(`Agent (${installed.join(', ')})`, first, options)));
  const agent = given?.toLowerCase() ?? first;
  if (!builtInHarnesses.includes(agent)) {
    const others = 'Any other agent goes under routing.harnesses in the config.';
    throw new CliError(2, `the agent must be one of ${builtInHarnesses.join(', ')}, not "${agent}". ${others}`);
  }
  if (!installed.includes(agent)) warnings.push(`${agent} is not on PATH: install it, or set routing.defaultHarness`);
  return agent;
}

export async function offerLabel(
  options: InitOptions,
  config: Config,
  { setup, repositories, label, warnings }: Pick<Answers, 'setup' | 'repositories' | 'label' | 'warnings'>,
  account: Account,
): Promise<string[]> {
  const lacking: string[] = [];
  for (const repository of repositories) {
    try {
      if ((await account.findLabel(repository, label)) === 'missing') lacking.push(repository);
    } catch (thrown) {
      warnings.push(`cannot see ${repository}: check its name and the token's access (${errorText(thrown)})`);
    }
  }
  if (lacking.length === 0) return [];
  // A script changes a repository only when it says so.
  const suggestion = options.yes || process.stdin.isTTY ? 'yes' : 'no';
  const question = `Create the label "${label}" in ${lacking.join(', ')}?`;
  if (options.createLabel ?? /^y/i.test((await ask(question, suggestion, options)) ?? '')) return lacking;
  warnings.push(...lacking.map((name) => `${name} has no label "${label}": ${setup.labelFix(name, label, config)}`));
  return [];
}

/** Asks only at a terminal. Anywhere else, and for an empty answer, it gives `suggestion`. */
async function ask(
  question: string,
  suggestion: string | undefined,
  { yes }: InitOptions,
): Promise<string | undefined> {
  if (yes || !process.stdin.isTTY) return suggestion;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<undefined>((resolve) => terminal.once('close', () => resolve(undefined)));
  const asked = terminal.question(`${question}${suggestion ? ` [${suggestion}]` : ''}: `).catch(() => undefined);
  const answer = await Promise.race([asked, closed]);
  terminal.close();
  if (answer === undefined) throw new CliError(1, 'cancelled; nothing was written');
  return answer.trim() || suggestion;
}

/** The installed schema and not a copy, so that an editor knows the keys of a later release too. */
function schemaLine(): string {
  // The build puts every file in one folder.
  const schema = new URL('../.the-loop/cli-config.schema.json', import.meta.url);
  return existsSync(schema) ? `# yaml-language-server: $schema=${schema.href}\n` : '';
}

const HEADING =
  '# Written by `the-loop init`. docs/configuration.md lists every key; `the-loop doctor` checks this file.\n';

/** What the compose stack chooses for itself. */
interface Layout {
  root?: string;
  socket?: string;
  webhookPort?: number;
}

/** A short config, with no secret in it. It is private all the same, since a chat or Redis URL may be added. */
export async function writeConfig(file: string, answers: Answers, layout: Layout = {}): Promise<void> {
  const { platform, setup, users, label, agent, repositories, apiUrl, caFile, webhook, port, sandbox } = answers;
  const { root, socket, webhookPort } = layout;
  const authorizedUsers = peopleAsWritten(platform, users, answers.ids);
  const provider = platform === DEFAULT_PLATFORM ? undefined : platform.name;
  const settings = {
    routing: {
      authorizedUsers,
      autoExecuteLabel: label,
      defaultHarness: agent,
      sandbox,
      tmux: socket && { socket },
    },
    polling: { enabled: !webhook, sources: [{ provider, repos: repositories }] },
    ...setup.sections({ apiUrl, caFile, webhook, webhookPort }),
    service: port && { port },
    state: root && { root },
  };
  mkdirSync(dirname(file), { recursive: true });
  await writeFileAtomic(file, schemaLine() + HEADING + stringify(settings), { mode: 0o600 });
  acceptConfig(file, process.env, 'made');
}

/** Without the platform's own prefix, which `peopleAsWritten` puts back. */
export function parseUsers({ name }: Platform, given: string | string[]): string[] {
  const users = parseFlag('--user', authorizedUsersSchema.min(1, 'is empty'), splitList(given));
  return users.map((user) => user.replace(new RegExp(`^${name}:`), ''));
}

export function peopleAsWritten(platform: Platform, users: string[], ids: Answers['ids']): (string | Scalar)[] {
  const prefix = platform === DEFAULT_PLATFORM ? '' : `${platform.name}:`;
  return users.map((user) =>
    ids.has(user) ? Object.assign(new Scalar(`${prefix}id:${ids.get(user)}`), { comment: ` ${user}` }) : prefix + user,
  );
}

export async function createLabels(
  config: Config,
  token: string | undefined,
  { setup, createLabelIn, label, warnings }: Pick<Answers, 'setup' | 'createLabelIn' | 'label' | 'warnings'>,
): Promise<void> {
  for (const repository of createLabelIn) {
    try {
      await setup.account(config, token ?? '').createLabel(repository, label);
      console.log(`created the label "${label}" in ${repository}`);
    } catch (thrown) {
      warnings.push(
        `no label was made in ${repository} (${errorText(thrown)}); ${setup.labelFix(repository, label, config)}`,
      );
      process.exitCode = 1;
    }
  }
}

/** Creates the labels that were agreed to, and says what is left to do. */
export async function finishSetup(config: Config, answers: Answers): Promise<void> {
  const { token, warnings } = answers;
  await createLabels(config, token?.value, answers);
  const hosts = answers.sandbox.allowHosts.join(', ');
  if (hosts) console.log(`agents may reach where your package managers fetch from: ${hosts}`);
  for (const warning of warnings) console.error(`note: ${warning}`);
}

export function storeToken(config: Config, { name, title }: Platform, { value, source }: FoundToken): void {
  const file = storedSecretFile(config, name, 'token');
  writeSecretFile(file, value);
  console.log(`stored the ${title} token from ${source} in ${file}`);
}
