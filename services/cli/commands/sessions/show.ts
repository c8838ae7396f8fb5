import type { Command } from 'commander';
import { runnerViewSchema, sessionViewSchema } from '../../../../libs/api/session-view.ts';
import { connectApi } from '../../api-client.ts';
import { printJson, printTable } from '../../output/print.ts';

export async function showSession(ref: string | undefined, format: string, command: Command): Promise<void> {
  const session = await connectApi(command).get('/sessions/one', { ref }, sessionViewSchema);
  if (format === 'json') return printJson(session);
  const { control, held } = session;
  const rows = {
    'Work item': `${session.ref} ${session.title}`,
    Link: session.url,
    Status: session.status,
    Agent: `${session.harness}, ${session.state}${session.awaitingInput ? ', awaiting an answer' : ''}`,
    Runner: session.runner,
    'Session id': session.harnessSessionId,
    Directory: session.cwd,
    Attach: session.attachCommand,
    Control: control && `${control.command} by ${control.actor} at ${control.requestedAt}`,
    'Last event': session.lastEventAt,
    Messages: `${session.queued} queued, ${session.givenUp} given up`,
    Held: held && `${held.explanation}, since ${held.since}`,
    'Pull requests': session.pullRequests.map((pull) => pull.ref).join(', '),
    'Last error': session.lastError,
    Degraded: session.degraded,
  };
  printTable(Object.entries(rows).flatMap(([name, value]) => (value ? [[name, value]] : [])));
}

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
