import writeFileAtomic from 'write-file-atomic';
import { labelName } from '../../../../libs/config/field-types.ts';
import { isSection, type Section } from '../../../../libs/config/layers.ts';
import { loadConfig } from '../../../../libs/config/load-config.ts';
import { type Config, configSchema, pythonKeys } from '../../../../libs/config/schema.ts';
import { acceptanceOf, acceptConfig, trustIn, wordDistrust } from '../../../../libs/config/trust.ts';
import { addRepositories } from '../../../../libs/config/yaml/add-repositories.ts';
import { parseYamlConfig } from '../../../../libs/config/yaml/parse-yaml-config.ts';
import { formatRepository } from '../../../../libs/platform/refs.ts';
import { DEFAULT_PLATFORM } from '../../../../libs/platform/registry.ts';
import { settingsOf, sharedAccount } from '../../../../libs/platform/setup.ts';
import { withStoredSecrets } from '../../../../libs/runtime/stored-secrets.ts';
import { errorText } from '../../../../libs/text/error-text.ts';
import { CliError } from '../../cli-error.ts';
import {
  createLabels,
  findIds,
  type InitOptions,
  offerLabel,
  ownerOf,
  parseFlag,
  parseRepositories,
  parseUsers,
  peopleAsWritten,
  splitList,
  storeToken,
} from './answers.ts';
import { choosePlatformFor } from './choose-platform.ts';

/** `init` where there is a config already. `--agent`, `--user` and `--label` hold for the new repositories alone. */
export async function addRepository(file: string, options: InitOptions): Promise<void> {
  const keep = (why: string): CliError =>
    new CliError(1, `${file} exists already, and ${why}. Edit it, or replace it with --force.`);
  const { env } = process;
  const [acceptance, trust] = [acceptanceOf(file, env), trustIn(file, env)];
  if (trust === 'changed' || trust === 'replaced') throw new CliError(2, wordDistrust(file, trust));
  const { config: before, text } = loadConfig({ path: file, env, cwd: process.cwd() });
  const choice = await choosePlatformFor(before, options.apiUrl, options.repository && splitList(options.repository));
  const { platform, setup, apiUrl } = choice;
  const isNewSite = platform !== DEFAULT_PLATFORM && !platform.isInUse(before);
  const integrations = isNewSite ? (setup.sections(choice).integrations as Record<string, Section>) : undefined;
  const config = { ...before, integrations: { ...before.integrations, ...integrations } };
  const given = options.repository ?? (await setup.repositoryOfRemote(config));
  if (!given) throw keep('this is no clone of a repository to add to it (--repository names one)');

  const listed = config.polling.sources.flatMap(({ provider, repos }) => (provider === platform.name ? repos : []));
  const named = parseRepositories(given);
  const repositories = named.filter((name) => !listed.some((each) => each.toLowerCase() === name.toLowerCase()));
  if (repositories.length === 0) throw keep(`has ${named.join(', ')}`);
  const { port, shareLogin } = options;
  if (!holds(config, { ...setup.sections({ apiUrl, webhook: options.webhook }), service: { port } }))
    throw keep('--api-url, --webhook and --port would change it for every repository');

  const warnings: string[] = [];
  const token = setup.token(config, withStoredSecrets(config, env)) ?? (await setup.findToken(config))?.value;
  const account = token ? setup.account(config, token) : undefined;
  // Nobody is listed for a new site yet.
  const owner =
    isNewSite && account && token
      ? await ownerOf(account, { value: token, source: setup.tokenVariable }, warnings)
      : undefined;
  const people = options.user ?? owner?.login;
  const users = people ? parseUsers(platform, people) : undefined;
  const shared = owner && sharedAccount(owner, users ?? []);
  if (shared) warnings.push(`${shared.problem}; ${shared.fix}`);
  if (isNewSite && !token)
    warnings.push(
      `no ${platform.title} token was found: ${setup.signInAdvice}, then run \`the-loop init --token-only\``,
    );
  const own = Object.entries({
    authorizedUsers:
      users && peopleAsWritten(platform, users, await findIds(platform.title, users, account, owner, warnings)),
    defaultHarness: options.agent?.toLowerCase(),
    autoExecuteLabel: options.label && parseFlag('--label', labelName.min(1, 'is empty'), options.label),
    sandbox: shareLogin && { shareLogin },
  }).filter(([, value]) => value !== undefined);
  const fullNames = repositories.map((name) => {
    const [owner = '', repo = ''] = name.split('/');
    return formatRepository({ provider: platform.name, owner, repo });
  });
  const entries = Object.fromEntries(own.length > 0 ? fullNames.map((name) => [name, Object.fromEntries(own)]) : []);

  let [edited, after] = [text, config];
  try {
    edited = addRepositories(text, { provider: platform.name, names: repositories, entries, integrations });
    after = parseYamlConfig(edited, file, configSchema, pythonKeys).value;
  } catch (error) {
    throw new CliError(2, `${repositories.join(', ')} cannot be added, so nothing was written: ${errorText(error)}`);
  }
  const additions = [];
  for (const name of repositories) {
    const settings = settingsOf(after, platform.name, name);
    const answers = { setup, repositories: [name], label: settings.autoExecuteLabel, warnings };
    additions.push({
      name,
      settings,
      ...answers,
      createLabelIn: account ? await offerLabel(options, config, answers, account) : [],
    });
  }

  await writeFileAtomic(file, edited);
  if (acceptance) acceptConfig(file, env, acceptance.startsWith('made') ? 'made' : 'read');
  if (isNewSite && token) storeToken(config, platform, { value: token, source: setup.tokenVariable });
  for (const { name, settings, ...answers } of additions) {
    console.log(
      `added ${name} to ${file}: ${settings.defaultHarness} works on it for ${(users ?? settings.authorizedUsers).join(', ') || 'nobody yet'}`,
    );
    await createLabels(config, token, answers);
  }
  if (platform.webhook(config).enabled) warnings.push('add the same webhook to it, unless its organization has one');
  else if (!config.polling.enabled) warnings.push('nothing of it is heard until polling.enabled is on');
  for (const warning of warnings) console.error(`note: ${warning}`);
  console.log(
    `\nIt needs ${isNewSite ? '`the-loop restart`' : 'no restart'}. \`the-loop config show ${fullNames[0]}\` prints its settings, and \`the-loop doctor\` checks it.`,
  );
}

/** Whether the config says all that `wanted` does. */
function holds(config: Config | Section, wanted: Section): boolean {
  return Object.entries(wanted).every(([name, value]) => {
    const actual = Object(config)[name];
    return (
      value === undefined ||
      (isSection(value) ? holds(actual, value) : String(actual) === String(value).replace(/\/+$/, ''))
    );
  });
}
