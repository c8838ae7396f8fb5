import type { Command } from 'commander';
import { repeatable } from '../options.ts';

export function addSetupCommands(program: Command): void {
  program
    .command('init')
    .description('write a config and store the secrets; asks at most three questions')
    .option('--repository <owner/repo>', 'a repository to watch (repeatable; default: the git remote)', repeatable)
    .option('--user <login>', "whose comments to obey (repeatable; default: the token's owner)", repeatable)
    .option('--agent <name>', 'claude, codex or cursor (default: the first that is installed)')
    .option('--label <name>', 'the label that opts an issue in')
    .option('--create-label', 'create the label where it is missing')
    .option('--no-create-label', 'leave the repository as it is')
    .option('--webhook', 'receive webhooks instead of polling')
    .option('--api-url <url>', "GitHub's API; for Enterprise Server, https://HOST/api/v3")
    .option('--port <port>', 'the port of the admin API and the status page')
    .option('-y, --yes', 'ask nothing, and take every suggestion')
    .option('--force', 'replace an existing config')
    .action(async (options, command) => (await import('./init.ts')).init(options, command));
}
