import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { median, ms, printFigure, times } from './figures.ts';
import { CLI, withSessions } from './installation.ts';
import { writeLargeLog } from './large-log.ts';

/** A shell starts it, since a large Node process is slow to fork. */
function timeNode(args: string[], env) {
  const script = 'start=$EPOCHREALTIME; "$@" >/dev/null; echo "$start $EPOCHREALTIME"';
  const options = { env: { ...env, LC_NUMERIC: 'C' }, encoding: 'utf8' } as const;
  const [start, end] = execFileSync(
    'bash',
    ['--norc', '-ec', script, 'bash', process.execPath, ...args],
    options,
  ).split(' ');
  return (Number(end) - Number(start)) * 1000;
}

export const timeCommands = () =>
  withSessions(50, async ({ stack }) => {
    const commands = { node: ['-e', '0'], '--help': [CLI, '--help'], 'sessions list': [CLI, 'sessions', 'list'] };
    const took = { node: [], '--help': [], 'sessions list': [] };
    for (let round = 0; round < 21; round++)
      for (const [name, args] of Object.entries(commands)) took[name].push(timeNode(args, stack.env));
    for (const name of ['--help', 'sessions list']) {
      const ratio = median(took[name]) / median(took.node);
      printFigure({
        measure: `\`the-loop ${name}\``,
        measured: `${ms(median(took[name]))}, ${times(ratio)} \`node -e 0\``,
        goal: '≤ 3×',
        met: ratio <= 3,
      });
    }

    const log = join(stack.dir, 'large.jsonl');
    writeLargeLog(log, 1_000_000);
    const events = (...filter: string[]) =>
      ms(median(Array.from({ length: 5 }, () => timeNode([CLI, 'events', '--file', log, ...filter], stack.env))));
    printFigure({
      measure: '`the-loop events` on a million lines',
      measured: `${events()} for the last 50, ${events('--type', 'session.*')} to search it all`,
    });
  });
