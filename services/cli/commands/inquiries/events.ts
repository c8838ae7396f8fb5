import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { catalogue } from '../../../../libs/event-log/catalogue/catalogue.ts';
import type { LogLine } from '../../../../libs/event-log/log-line.ts';
import { eventFilterSchema, type Tail, tailEvents, tailSchema } from '../../../../libs/event-log/read-events.ts';
import { errorText } from '../../../../libs/text/error-text.ts';
import { connectApi } from '../../api-client.ts';
import { CliError } from '../../cli-error.ts';
import { printJson, printTable, safeJson } from '../../output/print.ts';

interface EventsOptions {
  format: string;
  file?: string;
  follow?: boolean;
  types?: boolean;
  limit: string;
}

const FOLLOW_INTERVAL_MS = 250;
const HEADER = ['Time', 'Source', 'Level', 'Event', 'Work item', 'Detail'];

export async function showEvents(options: EventsOptions, command: Command): Promise<void> {
  const { format, follow } = options;
  if (options.types) return printTypes(format);
  const read = readerFor(options, command);
  let { events, cursor } = await read();
  if (format === 'json' && !follow) return printJson(events);
  if (format !== 'table') printLines(events, format);
  else if (events.length === 0 && !follow) console.log('No events.');
  else printTable([HEADER, ...events.map(toRow)]);

  for (let isAway = false; follow; await sleep(FOLLOW_INTERVAL_MS)) {
    try {
      ({ events, cursor } = await read(cursor));
      printLines(events, format);
      isAway = false;
    } catch (error) {
      // The cursor outlives a restart of the service.
      if (!isAway) console.error(`the-loop: ${errorText(error)} Still trying.`);
      isAway = true;
    }
  }
}

function readerFor(options: EventsOptions, command: Command): (cursor?: string) => Promise<Tail> {
  const { file, limit } = options;
  if (!/^\d{1,15}$/.test(limit)) throw new CliError(2, '--limit takes a whole number; 0 means all');
  const filter = eventFilterSchema.parse(options);
  if (file === undefined) {
    const api = connectApi(command);
    return (cursor) => api.get('/events/tail', { ...filter, cursor }, tailSchema);
  }
  if (!existsSync(file)) throw new CliError(2, `there is no file ${file}`);
  return (cursor) =>
    tailEvents(file, filter, cursor).catch((error: unknown) => {
      throw new CliError(2, errorText(error));
    });
}

function printLines(lines: LogLine[], format: string): void {
  if (format !== 'table') for (const line of lines) console.log(safeJson(line));
  else if (lines.length > 0) printTable(lines.map(toRow));
}

function printTypes(format: string): void {
  const types = Object.entries(catalogue).map(([name, { summary }]) => [name, summary] as const);
  if (format === 'table') printTable(types.sort());
  else console.log(safeJson(Object.fromEntries(types), format === 'json' ? 2 : undefined));
}

function toRow({ ts, source, level, event, work_item, pid: _pid, v: _v, id: _id, ...details }: LogLine): string[] {
  const detail = Object.entries(details).map(([name, value]) => `${name}=${String(value)}`);
  return [ts, source, level, event, String(work_item ?? '-'), detail.join(' ')];
}
