import type { Command } from 'commander';
import { runnerViewSchema } from '../../../../libs/api/runner-view.ts';
import { connectApi } from '../../api-client.ts';
import { printJson, printTable } from '../../output/print.ts';

export async function listRunners({ format }: { format: string }, command: Command): Promise<void> {
  const runners = await connectApi(command).get('/runners', {}, runnerViewSchema.array());
  if (format === 'json') return printJson(runners);
  if (runners.length === 0) return console.log('No runner is running.');
  printTable([
    ['Runner', 'State', 'Sessions', 'Live agents', 'Queued', 'Last seen', 'Problem'],
    ...runners.map(({ name, state, draining, sessions, liveAgents, queued, lastSeenAt, problem }) => [
      name,
      draining ? `${state}, draining` : state,
      ...[sessions, liveAgents, queued].map(String),
      lastSeenAt?.replace(/\.\d+/, '') ?? '-',
      problem ?? '-',
    ]),
  ]);
}
