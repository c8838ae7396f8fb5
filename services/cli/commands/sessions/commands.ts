import { type Command, Option } from 'commander';
import { CliError } from '../../cli-error.ts';
import { formatOption, repeatable } from '../options.ts';

const CONTROL_VERBS = {
  start: 'start or resume a session, and wait for its agent',
  stop: 'end a session; only a new start arms the work item again',
  pause: 'hold messages',
  resume: 'deliver held messages',
  cleanup: 'end a session, remove its tmux session, and set its checkout aside, unsaved work included',
};

export function addSessionsCommands(program: Command): void {
  const sessions = program.command('sessions').description('see and steer sessions');
  const verb = (name: string, description: string): Command => sessions.command(name).description(description);
  const itemVerb = (name: string, description: string): Command =>
    verb(name, description)
      .argument('[ref...]', 'the same as --work-item')
      .option('--work-item <ref>', 'owner/repo#15, github:owner/repo#15, gitea:owner/repo#15 or a URL', repeatable);
  const posting = (command: Command): Command =>
    command.option('--comment', 'say so on the ticket (the default)').option('--no-comment', 'post nothing');
  const post = async (command: Command, path: string, body: object): Promise<void> =>
    (await import('./act.ts')).act(command, `/sessions/${path}`, body);

  verb('list', 'list sessions')
    .addOption(new Option('--status <status>', 'only these').choices(['active', 'paused', 'dead', 'closed']))
    .addOption(formatOption('table', 'json'))
    .action(async (options, command) => (await import('./list.ts')).listSessions(options, command));
  itemVerb('show', 'show one session')
    .addOption(formatOption('text', 'json'))
    .action(async (_, { format }, command) => (await import('./show.ts')).showSession(refIn(command), format, command));
  itemVerb('log', "print the agent's conversation, also after hibernation and close")
    .option('--full', 'with the input and the result of each tool call')
    .addOption(formatOption('text', 'jsonl'))
    .action(async (_, options, command) => (await import('./log.ts')).printLog(requiredRef(command), options, command));

  for (const [name, description] of Object.entries(CONTROL_VERBS)) {
    posting(itemVerb(name, description)).action((_, { comment }, command) =>
      post(command, 'control', { ref: requiredRef(command), verb: name, comment }),
    );
  }
  itemVerb('close', 'end a session, but keep its checkout')
    .addOption(new Option('--keep-tmux', 'keep the tmux session for reading').conflicts('killTmux'))
    .option('--kill-tmux', 'remove the tmux session')
    .action((_, { keepTmux, killTmux }, command) =>
      post(command, 'close', { ref: requiredRef(command), keepTmux: killTmux ? false : keepTmux }),
    );
  itemVerb('attach', "open the agent's terminal, waking it if it hibernates")
    .option('--read-only', 'only watch')
    .action(async (_, { readOnly = false }, command) =>
      (await import('./act.ts')).attach(requiredRef(command), readOnly, command),
    );
  itemVerb('shell', "open a shell in the agent's checkout, confined as the agent is")
    .option('--command <line>', 'run this instead, and exit with its status')
    .action(async (_, { command: line }, command) =>
      (await import('./shell.ts')).openShell(requiredRef(command), line, command),
    );
  verb('socket', "print the path of the agents' tmux server, for `tmux -S`").action(async (_, command) =>
    (await import('./act.ts')).printSocket(command),
  );
  itemVerb('reply', 'send the agent a message; the ticket learns only that an operator replied')
    .option('--comment', 'post its words on the ticket')
    .option('--no-comment', 'post nothing')
    .option('--text <text>', 'the message')
    .option('--text-file <path>', 'a file that holds it, or - for standard input')
    .action(async (_, options, command) => (await import('./act.ts')).reply(requiredRef(command), options, command));
  itemVerb('interrupt', 'stop the running turn and its command, and keep the conversation')
    .option('--text <text>', 'a message to resume it with')
    .action((_, { text }, command) => post(command, 'interrupt', { ref: requiredRef(command), text }));
  itemVerb('link-pr', "send a pull request's events to a session")
    .requiredOption('--pull-request <pr>', '16, #16, a ref or a URL')
    .action((_, { pullRequest }, command) => post(command, 'link-pr', { ref: refIn(command), pullRequest }));
  itemVerb('move', 'move a session to another runner; its conversation and checkout stay behind')
    .option('--to <runner>', 'default: the least loaded other one')
    .option('--force', 'move even if unsaved work stays behind')
    .action((_, { to, force }, command) => post(command, 'move', { ref: requiredRef(command), to, force }));
  itemVerb('reset', 'forget work items: session, messages and checkout; --work-item is repeatable')
    .option('--all', 'every work item')
    .option('--dry-run', 'only say what would go')
    .action(async (_, options, command) => (await import('./act.ts')).reset(refsIn(command), options, command));
}

function refsIn(command: Command): string[] {
  return [...(command.opts<{ workItem?: string[] }>().workItem ?? []), ...command.args];
}

function refIn(command: Command): string | undefined {
  const [ref, another] = refsIn(command);
  if (another !== undefined) throw new CliError(2, `sessions ${command.name()} takes one work item`);
  return ref;
}

function requiredRef(command: Command): string {
  const ref = refIn(command);
  if (ref === undefined) throw new CliError(2, 'name the work item with --work-item <ref>');
  return ref;
}

export function addRunnersCommands(program: Command): void {
  const runners = program.command('runners').description('see and drain the machines that run agents');
  runners
    .command('list')
    .description('list runners')
    .addOption(formatOption('table', 'json'))
    .action(async (options, command) => (await import('./show.ts')).listRunners(options, command));
  runners
    .command('drain')
    .description('keep new sessions off a runner; its open ones stay')
    .argument('<name>', 'as `runners list` shows it')
    .option('--undo', 'let it take new sessions again')
    .action(async (name, { undo }, command) =>
      (await import('./act.ts')).act(command, '/runners/drain', { name, undo }),
    );
}
