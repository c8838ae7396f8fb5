import { type Command, Option } from 'commander';
import { formatOption, repeatable } from '../options.ts';

const ROOT = 'the repository (default: the one around the working directory)';

export function addProcessCommands(program: Command): void {
  addCriticCommands(program.command('critic').description('have a second model review the work'));
  program
    .command('check [id]')
    .description("check a work item's spec files against the process; needs nothing running")
    .option('--repo <folder>', ROOT)
    .option('--all', 'every work item that has a spec folder')
    .option('--recompute', 'take the first unmet node as current, not the stored one')
    .addOption(
      new Option('--fail-on <what>', 'with block, waiting for a person passes')
        .choices(['unmet', 'block'])
        .default('unmet'),
    )
    .addOption(formatOption('table', 'json'))
    .action(async (id, options) => (await import('./repository.ts')).check(id, options));
  program
    .command('scenarios')
    .description('list the Gherkin scenarios in tests, with their requirements')
    .option('--root <folder>', ROOT)
    .option('--glob <glob>', 'the test files; repeatable', repeatable)
    .addOption(formatOption('table', 'markdown', 'json'))
    .action(async (options) => (await import('./repository.ts')).showScenarios(options));
  addGraphCommands(program.command('graph').description('the spec process').option('--repo <folder>', ROOT));
}

function addGraphCommands(graph: Command): void {
  const verbs = (): Promise<typeof import('./graph.ts')> => import('./graph.ts');
  graph
    .command('show')
    .description('print the nodes and what each gate checks')
    .addOption(formatOption('text', 'json'))
    .action(async (options) => (await verbs()).showGraph(options));
  const verb = (name: string, description: string): Command =>
    graph
      .command(name)
      .description(description)
      .argument('[id]', "the spec id, such as issue-15, or a ref; inside a session, that session's")
      .option('--ref <ref>', "the work item (default: derived from the id and the repository's origin)");
  verb('status', 'show where a work item stands; exits 1 until it is complete')
    .addOption(formatOption('text', 'json'))
    .action(async (id, _options, command) => (await verbs()).showStatus(id, command));
  verb('complete', 'claim that a node is done, and have the gate judge it')
    .option('--node <node>', 'the node (default: the current one)')
    .action(async (id, { node }, command) => (await verbs()).claim(id, node, command));
  verb('round', 'record one round of self-review')
    .option('--finding <text>', 'something that the round found; repeatable', repeatable)
    .action(async (id, { finding = [] }, command) => (await verbs()).recordRound(id, finding, command));
  verb('skip', 'skip nodes not yet reached; for people only')
    .requiredOption('--node <node>', 'a node or a skip set; repeatable', repeatable)
    .option('--reason <text>', 'why, for the event log')
    .option('--actor <name>', 'who decides (default: your user name)')
    .action(async (id, { node }, command) => (await verbs()).skip(id, node, command));
  verb('force', 'move to a node, past any gate; for people only')
    .requiredOption('--to <node>', 'where to go')
    .requiredOption('--reason <text>', 'why, for the event log')
    .option('--actor <name>', 'who decides (default: your user name)')
    .action(async (id, { to }, command) => (await verbs()).force(id, to, command));
}

function addCriticCommands(critic: Command): void {
  critic
    .command('list')
    .description("list the repository's critics, running none")
    .option('--root <folder>', ROOT)
    .addOption(formatOption('table', 'json'))
    .action(async (options) => (await import('./critics.ts')).showCritics(options));
  critic
    .command('run <name>')
    .description('run one critic once, and print a JSON envelope')
    .option('--prompt <text>', 'what to ask')
    .option('--prompt-file <file>', 'read the prompt from a file, or - for stdin')
    .option('--root <folder>', ROOT)
    .option('--cwd <folder>', 'where the critic runs')
    .option('--work-item <id>', 'the spec id, such as issue-15')
    .option('--spec-dir <folder>', 'the value of {specDir}')
    .option('--timeout <seconds>', "replaces the entry's timeoutSeconds")
    .option('--output-file <file>', 'also write the envelope here')
    .action(async (name, options) => (await import('./critics.ts')).runNamedCritic(name, options));
}
