import type { Command } from 'commander';
import type { SessionView } from '../../../../libs/api/session-view.ts';
import { connectApi } from '../../api-client.ts';
import { printJson, printTable } from '../../output/print.ts';

// The API checks its answer against the schema. Loading zod to do so again would take a third of this command's time.
const asSessions = { parse: (answer: unknown): SessionView[] => answer as SessionView[] };

export async function listSessions(
  { status, format }: { status?: string; format: string },
  command: Command,
): Promise<void> {
  const sessions = await connectApi(command).get('/sessions', { status }, asSessions);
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
