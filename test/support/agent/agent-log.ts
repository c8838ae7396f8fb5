import { closeSync, existsSync, openSync, readdirSync, readSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { identityOf } from './identity.mjs';

interface Logged {
  /** Milliseconds since 1970, with a fraction. */
  t: number;
  /** New for each launch. */
  run: string;
  /** The agent's THE_LOOP_WORK_ITEM. */
  ref: string | undefined;
}

interface Launch extends Logged {
  identity: string;
  /** As the test sees it. Once the agent has ended, one that no process has. */
  readonly pid: number;
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  session: string;
  resumed: boolean;
}

type Entry =
  | (Launch & { type: 'start' })
  | (Launch & { type: 'failed-start'; error: string })
  | (Logged & { type: 'submit'; text: string; bracketed: boolean; via: 'argv' | 'file' | 'terminal' })
  | (Logged & { type: 'decided'; command: string; behavior?: string })
  | (Logged & { type: 'ran'; argv: string[]; code: number; stdout: string; stderr: string });

const SCRIPT = fileURLToPath(new URL('./scripted-agent.mjs', import.meta.url));

/** The `routing.harnesses.<name>` entry that runs the scripted agent. */
export function agentHarness(logDir: string) {
  const common = [SCRIPT, '--log-dir', logDir];
  return {
    command: process.execPath,
    args: [...common, '--session', '{sessionId}', '--prompt-file', '{promptFile}'],
    resumeArgs: [...common, '--resume', '{sessionId}', '--prompt-file', '{promptFile}'],
  };
}

/** What the scripted agents logged, in time order. Each call reads only what is new on disk. */
export function agentLog(logDir: string) {
  const files = new Map<string, { offset: number; ref?: string }>();
  const entries: Entry[] = [];

  function readNew(): void {
    const known = entries.length;
    for (const name of existsSync(logDir) ? readdirSync(logDir) : []) {
      if (!/^[\da-f-]+\.jsonl$/.test(name)) continue;
      const file = files.get(name) ?? { offset: 0 };
      files.set(name, file);
      const lines = wholeLinesFrom(join(logDir, name), file.offset);
      file.offset += lines.length;
      for (const line of lines.toString().split('\n').slice(0, -1)) {
        const entry: Entry = JSON.parse(line);
        if ('env' in entry) file.ref = entry.env.THE_LOOP_WORK_ITEM;
        const logged = { ...entry, run: name.replace('.jsonl', ''), ref: file.ref };
        if ('identity' in entry) Object.defineProperty(logged, 'pid', { get: () => pidOutside(entry.identity) });
        entries.push(logged);
      }
    }
    if (entries.length > known) entries.sort((a, b) => a.t - b.t);
  }

  function select<Type extends Entry['type']>(type: Type, ref?: string) {
    readNew();
    return entries.filter(
      (entry): entry is Extract<Entry, { type: Type }> => entry.type === type && (!ref || entry.ref === ref),
    );
  }

  return {
    starts: (ref?: string) => select('start', ref),
    /** Launches that exited at once: the `broken` file, an unknown conversation or a missing prompt file. */
    failedStarts: (ref?: string) => select('failed-start', ref),
    submits: (ref?: string) => select('submit', ref),
    /** The answers of the hooked stand-in's hook. */
    decisions: (ref?: string) => select('decided', ref),
    runs: (ref?: string) => select('ran', ref),
    text: (ref?: string): string =>
      select('submit', ref)
        .map(({ text }) => text)
        .join('\n'),
  };
}

/** A line that is still being written is left for the next read. */
function wholeLinesFrom(path: string, offset: number): Buffer {
  const buffer = Buffer.alloc(statSync(path).size - offset);
  if (buffer.length === 0) return buffer;
  const descriptor = openSync(path, 'r');
  try {
    const read = buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, offset));
    return read.subarray(0, read.lastIndexOf('\n') + 1);
  } finally {
    closeSync(descriptor);
  }
}

const NO_SUCH_PID = 2 ** 31 - 1;

function pidOutside(identity: string): number {
  if (/^\d+$/.test(identity)) return Number(identity);
  return Number(readdirSync('/proc').find((pid) => /^\d+$/.test(pid) && identityOf(pid) === identity) ?? NO_SUCH_PID);
}
