import { type Command, Option } from 'commander';
import { formatOption, repeatable } from '../options.ts';

export function addSetupCommands(program: Command): void {
  program
    .command('init')
    .description(
      'write a config and store the secrets, or add a repository to the config; asks at most three questions',
    )
    .option('--repository <owner/repo>', 'a repository to watch (repeatable; default: the git remote)', repeatable)
    .option('--user <login>', "whose comments to obey (repeatable; default: the token's owner)", repeatable)
    .option('--agent <name>', 'claude, codex or cursor (default: the first that is installed)')
    .option('--share-login', "let agents read the agent's browser login, in place of a key that stays outside")
    .option('--label <name>', 'the label that opts an issue in')
    .option('--create-label', 'create the label where it is missing')
    .option('--no-create-label', 'leave the repository as it is')
    .option('--webhook', 'receive webhooks instead of polling')
    .option(
      '--api-url <url>',
      "a Gitea site's address, or https://HOST/api/v3 for GitHub Enterprise Server (default: by the git remote)",
    )
    .option('--port <port>', 'the port of the admin API and the console')
    .option('-y, --yes', 'ask nothing, and take every suggestion')
    .option('--repo', 'set up the process files of this repository instead')
    .addOption(
      new Option('--compose', 'prepare `docker compose up` in this clone of the-loop').conflicts(['repo', 'tokenOnly']),
    )
    .option('--token-only', 'store the tokens again, and keep the config')
    .option('--force', 'replace an existing config')
    .action(async (options, command) => {
      if (options.repo) return (await import('./init.ts')).initRepo();
      if (options.compose) return (await import('./compose/init-compose.ts')).initCompose(command);
      return (await import('./init.ts')).init(options, command);
    });
  program
    .command('doctor')
    .description(
      'check this machine, the config and each platform in use, and give the fix for each failure; changes nothing',
    )
    .addOption(formatOption('text', 'json'))
    .action(async (options, command) => (await import('./doctor/doctor.ts')).doctor(options, command));
  program
    .command('import')
    .description("take over the Python tool's work items and running sessions; safe to repeat")
    .argument('<state directory>', 'its state.root, usually a folder named .the-loop')
    .option('--dry-run', 'only say what would be imported')
    .addOption(formatOption('text', 'json'))
    .action(async (folder, options, command) => (await import('./import.ts')).importState(folder, options, command));
}

export function addConfigCommands(program: Command): void {
  const config = program.command('config').description('the config file');
  config
    .command('show')
    .description('print each setting that holds for a repository, and where it comes from')
    .argument('[repository]', '`owner/repo`, or its address (default: one that has no entry under `repositories`)')
    .addOption(formatOption('text', 'json'))
    .action(async (name, options, command) => (await import('./show-config.ts')).showConfig(name, options, command));
  config
    .command('schema')
    .description('print the JSON Schema of the config file, for editors')
    .action(async () => (await import('./show-config.ts')).printSchema());
  config
    .command('trust')
    .description('accept ./.the-loop/cli-config.yaml as it stands; it can run programs and be sent your tokens')
    .option('--undo', 'take that back')
    .action(async (options, command) => (await import('./trust.ts')).trust(options, command));
}
