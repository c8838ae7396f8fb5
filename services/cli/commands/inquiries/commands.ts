import { type Command, Option } from 'commander';
import { formatOption, repeatable } from '../options.ts';

const VERBS = {
  retry: 'send given-up messages again, labelled late, and queue set-aside ones again',
  release: 'let waiting messages, and those before them, past a pause or a backoff',
  drop: 'discard waiting, given-up or set-aside messages',
};

export function addDeliveriesCommands(program: Command): void {
  const deliveries = program.command('deliveries').description('see and mend messages that have not arrived');
  deliveries
    .command('list')
    .description('list waiting, given-up and set-aside messages')
    .option('--work-item <ref>', 'only this work item')
    .addOption(formatOption('table', 'json'))
    .action(async (options, command) => (await import('./show.ts')).listDeliveries(options, command));
  for (const [verb, description] of Object.entries(VERBS)) {
    deliveries
      .command(verb)
      .description(description)
      .argument('[id...]', 'as `deliveries list` shows them')
      .option('--work-item <ref>', "without ids: all of this work item's")
      .action(async (ids, { workItem: ref }, command) =>
        (await import('../sessions/act.ts')).act(command, `/deliveries/${verb}`, { ids, ref }),
      );
  }
}

const RULINGS = {
  allow: ['allow a request', '`always` covers the same request for the rest of the session'],
  deny: ['deny a request', 'the reason, for the agent'],
  answer: ["answer a request's question", 'an option, or your own words'],
} as const;

export function addRequestCommands(program: Command): void {
  program
    .command('requests')
    .description('show the requests that wait for an answer')
    .option('--work-item <ref>', 'only this work item')
    .addOption(formatOption('text', 'json'))
    .action(async (options, command) => (await import('./requests.ts')).showRequests(options, command));
  for (const [verb, [description, words]] of Object.entries(RULINGS)) {
    program
      .command(verb)
      .description(description)
      .argument('<code>', 'as the ticket or `requests` shows it')
      .argument('[words...]', words)
      .option('--work-item <ref>', 'needed only if two requests have that code')
      .action(async (code, said: string[], { workItem: ref }, command) =>
        (await import('../sessions/act.ts')).act(command, '/requests/settle', {
          code,
          ref,
          verb,
          words: said.join(' '),
        }),
      );
  }
}

export function addEventsCommand(program: Command): void {
  program
    .command('events')
    .description('read the event log')
    .option('--type <glob>', 'only these event types; repeatable', repeatable)
    .option('--work-item <ref>', 'only this work item')
    .option('--delivery-id <id>', 'only this delivery')
    .option('--source <source>', 'only this source, such as gh-webhook or poll')
    .addOption(new Option('--level <level>', 'this level and above').choices(['debug', 'info', 'warning', 'error']))
    .option('--since <time>', 'an ISO time, or an age such as 30s, 15m, 2h or 1d')
    .option('--limit <count>', 'the last so many; 0 for all', '50')
    .option('--file <path>', 'read this log directly, with no service')
    .option('--follow', 'go on printing new events')
    .option('--types', 'list the event types')
    .addOption(formatOption('table', 'json', 'jsonl'))
    .action(async (options, command) => (await import('./events.ts')).showEvents(options, command));
}

export function addExplainCommand(program: Command): void {
  program
    .command('explain')
    .description('tell what happened to a comment or a work item, and what to do next')
    .argument('<target>', "a comment's URL, or a ref")
    .addOption(formatOption('text', 'json'))
    .action(async (target, { format }, command) => (await import('./show.ts')).explain(target, format, command));
}

export function addUsageCommand(program: Command): void {
  program
    .command('usage')
    .description('show tokens, turns, reported cost and outcomes')
    .addOption(
      new Option('--by <group>', 'what a row is').choices(['item', 'repository', 'day', 'starter']).default('item'),
    )
    .option('--days <count>', 'UTC days, today included (default: 30)')
    .option('--work-item <ref>', 'only this work item')
    .addOption(formatOption('table', 'json'))
    .action(async (options, command) => (await import('./show.ts')).showUsage(options, command));
}
