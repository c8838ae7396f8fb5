import { fstatSync, writeSync } from 'node:fs';
import { type Logger, pino } from 'pino';

const STDOUT = 1;

/** Logs to standard output. */
export function createLog(env: NodeJS.ProcessEnv): Logger {
  const options = { level: env.THE_LOOP_LOG_LEVEL ?? 'info' };
  return fstatSync(STDOUT).isFile() ? pino(options, { write: writeIfRoom }) : pino(options);
}

let isTorn = false;

/** On a full disk, pino's own writer blocks the process until there is room. A lost line is the lesser harm. */
function writeIfRoom(line: string): void {
  const bytes = Buffer.from(isTorn ? `\n${line}` : line);
  try {
    isTorn = writeSync(STDOUT, bytes) < bytes.length;
  } catch {}
}
