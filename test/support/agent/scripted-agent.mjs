// A stand-in for a terminal coding agent: it has no model, and logs what reaches it (see agent-log.ts).
// In a submit from the terminal, AGENT-RUN{["program","arg"]} runs that command and AGENT-EXIT ends the agent.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { identityOf } from './identity.mjs';
import { terminalInput } from './terminal-input.mjs';

const string = { type: 'string' };
const { values: options } = parseArgs({
  options: {
    'log-dir': string,
    session: string,
    resume: string,
    model: string,
    prompt: string,
    'prompt-file': string,
  },
  args: withValuesAttached(process.argv.slice(2)),
});
const logDir = options['log-dir'];
if (!logDir) {
  console.error('scripted-agent: --log-dir DIR is required');
  process.exit(2);
}

const resumed = options.resume !== undefined;
const session = options.resume ?? options.session ?? randomUUID();
const conversation = join(logDir, `${encodeURIComponent(session)}.conversation`);
// Confined agents all have the same pid.
const runId = randomUUID();
const launch = {
  identity: identityOf('self'),
  argv: process.argv.slice(2),
  cwd: process.cwd(),
  env: process.env,
  session,
  resumed,
};
let submits = 0;
// Commands run one after another while the terminal goes on being read, as in a real agent's turn.
let work = Promise.resolve();

mkdirSync(logDir, { recursive: true });
if (existsSync(join(logDir, 'broken'))) failToStart('Error: the scripted agent is broken on purpose');
if (resumed && !existsSync(conversation)) failToStart(`No conversation found with session ID: ${session}`);
const promptFromFile = readPromptFile();
writeFileSync(conversation, '');

if (process.stdin.isTTY) process.stdin.setRawMode(true);
process.on('exit', () => process.stdout.write('\x1b[?2004l'));
process.stdout.write('\x1b[?2004hScripted agent: a stand-in with no model. It shows and logs what it is sent.\n');
// Logged before any prompt is shown, since tests read the log as soon as the agent counts as ready.
log('start', launch);
if (options.prompt !== undefined) submit({ text: options.prompt, bracketed: false }, 'argv');
if (promptFromFile !== undefined) submit({ text: promptFromFile, bracketed: false }, 'file');
if (submits === 0) process.stdout.write('> ');

process.stdin.on(
  'data',
  terminalInput({
    onSubmit: (input) => submit(input, 'terminal'),
    onInterrupt: () => process.exit(130),
    onTyped: (draft) => process.stdout.write(`\r\x1b[K> ${printable(draft.slice(-70)).replaceAll('\n', ' ')}`),
  }),
);

/** parseArgs refuses `--prompt -x`, but a prompt may begin with a dash. */
function withValuesAttached(args) {
  const at = args.indexOf('--prompt');
  return at < 0 || at === args.length - 1 ? args : args.toSpliced(at, 2, `--prompt=${args[at + 1]}`);
}

function log(type, fields) {
  const entry = { type, t: performance.timeOrigin + performance.now(), ...fields };
  appendFileSync(join(logDir, `${runId}.jsonl`), `${JSON.stringify(entry)}\n`, { mode: 0o600 });
}

function failToStart(error) {
  log('failed-start', { ...launch, error });
  console.error(error);
  process.exit(1);
}

function readPromptFile() {
  try {
    return options['prompt-file'] === undefined ? undefined : readFileSync(options['prompt-file'], 'utf8');
  } catch (error) {
    return failToStart(`Error: cannot read the prompt file: ${error.message}`);
  }
}

function submit({ text, bracketed }, via) {
  log('submit', { text, bracketed, via });
  show(`[message ${++submits}]\n${text}`);
  const commands = via === 'terminal' ? scriptedCommands(text) : [];
  for (const argv of commands) work = work.then(() => run(argv));
  // Not from a first prompt: it quotes the thread, so an old AGENT-EXIT would end every successor.
  if (via === 'terminal' && text.includes('AGENT-EXIT')) work = work.then(() => process.exit(0));
}

function scriptedCommands(text) {
  const arrayOfStrings = /AGENT-RUN\{(\[(?:\s*"(?:[^"\\]|\\.)*"\s*,?)+\])\}/g;
  return [...text.matchAll(arrayOfStrings)].flatMap(([, json]) => {
    try {
      return [JSON.parse(json)];
    } catch (error) {
      show(`AGENT-RUN needs a JSON array of strings: ${error.message}`);
      return [];
    }
  });
}

function run(argv) {
  return new Promise((resolve) => {
    const child = execFile(argv[0], argv.slice(1), (error, stdout, stderr) => {
      const notStarted = typeof error?.code === 'string';
      const code = notStarted ? 127 : error ? (error.code ?? 128) : 0;
      log('ran', { argv, code, stdout, stderr: notStarted ? error.message : stderr });
      show(`[ran ${argv.join(' ')}: exit ${code}]`);
      resolve();
    });
    child.stdin?.end();
  });
}

function show(text) {
  const cut = text.length - 1500;
  const short = cut > 0 ? `${text.slice(0, 1000)}\n[... ${cut} more characters ...]\n${text.slice(-500)}` : text;
  process.stdout.write(`\r\x1b[K${printable(short).trimEnd()}\n\n> `);
}

function printable(text) {
  return text.replace(/[^\P{Cc}\n\t]/gu, '\uFFFD');
}
