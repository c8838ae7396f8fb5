#!/usr/bin/env node
// Stands in for Claude Code where a test needs a terminal that misbehaves: it draws the input box and runs the
// hooks from --settings. Words in a prompt script it: AGENT-DEAF makes it ignore Enter for 500 ms after each
// paste, AGENT-HANG starts a turn that never ends, and AGENT-FAIL one that stops at a model error.
// AGENT-TOOL{…} reports a tool call with those fields. A phrase that it was taught makes it work; see `teach`.
import { execSync, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { appendFileSync, openSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ReadStream } from 'node:tty';
import { identityOf } from './identity.mjs';

const argument = (flag) => process.argv[process.argv.indexOf(flag) + 1];
const session = argument(process.argv.includes('--resume') ? '--resume' : '--session-id');
const { hooks } = JSON.parse(readFileSync(argument('--settings'), 'utf8'));
const runId = randomUUID();
const log = (entry) =>
  appendFileSync(join(process.env.AGENT_LOG_DIR, `${runId}.jsonl`), `${JSON.stringify({ t: Date.now(), ...entry })}\n`);

let box = '';
/** Above the box, for a person who watches. */
let shownAbove = [];
let deafMs = 0;
let deafUntil = 0;
let isPasting = false;
let cutMarker = '';

function fire(event, fields = {}) {
  const input = JSON.stringify({ hook_event_name: event, session_id: session, ...fields });
  return String(execSync(hooks[event][0].hooks[0].command, { input }));
}

/** Takes the steps of each lesson whose phrase is in the prompt. Returns the words that end the turn. */
function work(whole) {
  const prompt = whole.replace(/^>.*/gm, '');
  const folder = process.env.AGENT_LOG_DIR;
  const lessons = readdirSync(folder)
    .filter((name) => name.endsWith('.lesson'))
    .map((name) => JSON.parse(readFileSync(join(folder, name), 'utf8')))
    .filter(({ phrase }) => prompt.includes(phrase))
    .sort((first, second) => prompt.indexOf(first.phrase) - prompt.indexOf(second.phrase));
  const steps = lessons.flatMap((lesson) => lesson.steps);
  for (const { run, approve, plan } of steps) {
    if (plan) fire('PostToolUse', { tool_name: 'TodoWrite', tool_input: { todos: plan } });
    const call = { tool_name: 'Bash', tool_input: { command: run ?? approve } };
    const answer = approve && JSON.parse(fire('PermissionRequest', call) || '{}').hookSpecificOutput?.decision;
    if (approve) log({ type: 'decided', command: approve, ...answer });
    if (!run && answer?.behavior !== 'allow') continue;
    const argv = ['sh', '-c', call.tool_input.command];
    const { status: code, stdout, stderr } = spawnSync(argv[0], argv.slice(1), { encoding: 'utf8' });
    log({ type: 'ran', argv, code, stdout, stderr });
  }
  return steps.findLast(({ say }) => say)?.say;
}

function draw() {
  const rule = '─'.repeat(40);
  const shown = box.slice(0, 30).replace(/\s/g, ' ');
  const rows = [...shownAbove, rule, `❯ ${shown}`, rule];
  process.stdout.write(`\x1b[2J\x1b[H${rows.join('\r\n')}\x1b[${rows.length - 1};${3 + shown.length}H`);
}

function submit(prompt, via) {
  log({ type: 'submit', text: prompt, via });
  if (process.env.AGENT_SHOWS_PROMPTS)
    shownAbove = prompt
      .split('\n')
      .slice(-12)
      .map((line) => line.slice(0, 76));
  if (prompt.includes('AGENT-DEAF')) deafMs = 500;
  fire('UserPromptSubmit', { prompt });
  const [, tool] = /AGENT-TOOL(\{.*\})/.exec(prompt) ?? [];
  if (tool) fire('PostToolUse', JSON.parse(tool));
  if (prompt.includes('AGENT-FAIL')) fire('StopFailure', { error: 'server_error' });
  else if (!prompt.includes('AGENT-HANG')) fire('Stop', { last_assistant_message: work(prompt) });
}

log({
  type: 'start',
  identity: identityOf('self'),
  argv: process.argv,
  env: process.env,
  session,
  resumed: process.argv.includes('--resume'),
});
const firstPrompt = process.argv.includes('--') ? argument('--') : readFileSync(0, 'utf8');
const terminal = new ReadStream(openSync('/dev/tty', 'r'));
terminal.setRawMode(true).setEncoding('utf8');
process.stdout.write('\x1b[?2004h');
draw();
fire('SessionStart');
submit(firstPrompt, 'argv');

terminal.on('data', (read) => {
  // A read may end inside a paste bracket.
  const unread = cutMarker + read;
  const lastEscape = unread.lastIndexOf('\x1b');
  const end = lastEscape >= 0 && unread.length - lastEscape < 6 ? lastEscape : unread.length;
  const chunk = unread.slice(0, end);
  cutMarker = unread.slice(end);
  // biome-ignore lint/suspicious/noControlCharactersInRegex: the paste brackets
  for (const piece of chunk.split(/(\x1b\[20[01]~|\r)/)) {
    if (piece.startsWith('\x1b[20')) {
      isPasting = piece === '\x1b[200~';
      deafUntil = Date.now() + deafMs;
    } else if (piece !== '\r' || isPasting) box += piece.replace('\r', '\n');
    else if (Date.now() >= deafUntil) {
      const prompt = box;
      box = '';
      draw();
      submit(prompt, 'terminal');
    }
  }
  draw();
});
