import type { Command } from 'commander';

export function addRunnerCommand(program: Command): void {
  program
    .command('runner')
    .description("run only this host's runner, on the Redis of redis.url, until a signal")
    .action(async (_options, command) => (await import('./run-runner.ts')).runRunner(command));

  // What a runner in a container asks of its host.
  const onHost = program.command('on-host', { hidden: true });
  onHost
    .command('serve <socket> [withheld...]')
    .action(async (socket, withheld) => (await import('./on-host.ts')).serveCommands(socket, withheld));
  onHost
    .command('trust <ref> <harness> <cwd> <directories...>')
    .action(async (ref, harness, cwd, directories, _options, command) =>
      (await import('./on-host.ts')).writeTrust({ ref, harness, cwd, directories }, command),
    );
  onHost.command('wrap').action(async (_options, command) => (await import('./on-host.ts')).wrapCommand(command));
  onHost.command('errand').action(async () => (await import('./on-host.ts')).runErrand());
  onHost
    .command('gateway <folder>')
    .action(async (folder) =>
      (await import('../../../../libs/sandbox/gateway/serve.ts')).serveGateway(folder).then(() => process.exit()),
    );
  onHost
    .command('publish <folder>')
    .action(async (folder) => (await import('../../../tmux-runner/machine/publish-command.ts')).publishCommand(folder));
}
