import type { Command } from 'commander';
import { sessionViewSchema } from '../../../../libs/api/session-view.ts';
import { connectApi } from '../../api-client.ts';
import { printJson, printTable } from '../../output/print.ts';

export async function listSessions(
  { status, format }: { status?: string; format: string },
  command: Command,
): Promise<void> {
  const sessions = await connectApi(command).get('/sessions', { status }, sessionViewSchema.array());
  if (format === 'json') return printJson(sessions);
  if (sessions.length === 0) return console.log('No sessions.');
  printTable([
    ['Work item', 'Harness', 'Session id', 'Tmux', 'Status', 'Control', 'Last event', 'Agent', 'Queued'],
    ...sessions.map((session) => [
      session.ref,
      session.harness,
      session.harnessSessionId || '-',
      session.tmuxTarget || '-',
      session.status,
      session.control?.command ?? '-',
      session.lastEventAt?.replace(/\.\d+/, '') ?? '-',
      session.state,
      `${session.queued}${session.held ? ` (${session.held.reason})` : ''}`,
    ]),
  ]);
}
