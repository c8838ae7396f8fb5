import { Command } from 'commander';
import { VERSION } from '../../libs/runtime/version.ts';
import { addAgentCommands } from './commands/agent/commands.ts';
import { addBackupCommands } from './commands/backup/commands.ts';
import { addCheckoutsCommands } from './commands/checkouts/commands.ts';
import {
  addDeliveriesCommands,
  addEventsCommand,
  addExplainCommand,
  addRequestCommands,
  addUsageCommand,
} from './commands/inquiries/commands.ts';
import { addLifecycleCommands, addPollCommand, addTokenCommands } from './commands/lifecycle/commands.ts';
import { addProcessCommands } from './commands/process/commands.ts';
import { addRunnerCommand } from './commands/runner/commands.ts';
import { addRunnersCommands, addSessionsCommands } from './commands/sessions/commands.ts';
import { addConfigCommands, addSetupCommands } from './commands/setup/commands.ts';

/** Each `commands.ts` only declares; an action imports its code when it runs, which keeps the CLI quick to start. */
export function createProgram(): Command {
  const program = new Command('the-loop')
    .description('Runs sandboxed coding agents from GitHub and Gitea tickets, from issue to pull request.')
    .version(`the-loop ${VERSION}`, '--version')
    .option('-c, --config <file>', 'the config file')
    .showHelpAfterError('(--help shows the usage)')
    .exitOverride();
  addSetupCommands(program);
  addLifecycleCommands(program);
  addPollCommand(program);
  addRunnerCommand(program);
  addRunnersCommands(program);
  addSessionsCommands(program);
  addCheckoutsCommands(program);
  addDeliveriesCommands(program);
  addRequestCommands(program);
  addExplainCommand(program);
  addEventsCommand(program);
  addUsageCommand(program);
  addAgentCommands(program);
  addProcessCommands(program);
  addBackupCommands(program);
  addTokenCommands(program);
  addConfigCommands(program);
  return program;
}
