import type { Command } from 'commander';
import { type LogLine, logLineSchema } from '../../../../libs/event-log/log-line.ts';
import { connectApi } from '../../api-client.ts';
import { printJson, printTable } from '../../output/print.ts';

type EventsOptions = { format: string } & Record<string, string | string[]>;

export async function showEvents({ format, ...filter }: EventsOptions, command: Command): Promise<void> {
  const lines = await connectApi(command).get('/events', filter, logLineSchema.array());
  if (format === 'json') printJson(lines);
  else if (format === 'jsonl') for (const line of lines) console.log(JSON.stringify(line));
  else if (lines.length === 0) console.log('No events.');
  else printTable([['Time', 'Source', 'Level', 'Event', 'Work item', 'Detail'], ...lines.map(toRow)]);
}

function toRow({ ts, source, level, event, work_item, pid: _pid, v: _v, id: _id, ...details }: LogLine): string[] {
  const detail = Object.entries(details).map(([name, value]) => `${name}=${String(value)}`);
  return [ts, source, level, event, String(work_item ?? '-'), detail.join(' ')];
}
