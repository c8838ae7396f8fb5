import { appendFileSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { loadDrivers } from '../../libs/agents/drivers.ts';
import { configSchema } from '../../libs/config/schema.ts';
import { maskSecrets } from '../../libs/text/mask-secrets.ts';
import { maskedStart } from '../../services/tmux-runner/session/mask.ts';

const dir = mkdtempSync(join(tmpdir(), 'loop-conversation-'));
afterAll(() => rmSync(dir, { recursive: true }));
const driverFor = await loadDrivers();
const home = join(dir, 'home');

function conversation(harness: string, folder: string, prefix = '') {
  const id = crypto.randomUUID();
  mkdirSync(join(dir, folder), { recursive: true });
  const driver = driverFor(configSchema.parse({}).routing, harness, { HOME: join(dir, 'operator') });
  const file = join(dir, folder, `${prefix}${id}.jsonl`);
  const add = (...records) => appendFileSync(file, records.map((record) => `${JSON.stringify(record)}\n`).join(''));
  return { file, add, read: (cursor = {}) => driver.readTranscript(id, home, cursor) };
}
const said = (type, content, more = {}) => ({ type, message: { content }, ...more });

test("Claude Code's records become prompts, answers, calls and results, in a sandbox's home or the operator's", () => {
  for (const where of ['home', 'operator']) {
    const { add, read } = conversation('claude', `${where}/.claude/projects/shop`);
    add(
      said('user', 'Fix it.'),
      said('user', 'Its own reminder.', { isMeta: true }),
      said('assistant', [{ type: 'thinking' }, { type: 'tool_use', id: 'a', name: 'Bash', input: { command: 'ls' } }]),
      said('user', [{ type: 'tool_result', tool_use_id: 'a', is_error: true, content: [{ type: 'image' }] }]),
      { type: 'attachment', attachment: { type: 'hook_additional_context', content: ['And this.'] } },
      null,
      said('assistant', [{ type: 'text', text: 'Done.' }]),
    );
    expect(read().entries).toEqual([
      { kind: 'prompt', text: 'Fix it.' },
      { kind: 'call', tool: 'Bash', callId: 'a', summary: 'ls', text: 'command: ls' },
      { kind: 'result', callId: 'a', isError: true, text: '[image]' },
      { kind: 'prompt', text: 'And this.' },
      { kind: 'answer', text: 'Done.' },
    ]);
  }
});

test("so do Codex's, without the context that it adds itself", () => {
  const { add, read } = conversation('codex', 'home/.codex/sessions/2026/03/01', 'rollout-');
  const message = (role, text) => ({ type: 'message', role, content: [{ type: 'input_text', text }] });
  const payloads = [
    ...[message('developer', 'Rules.'), message('user', '<environment_context>'), message('user', 'Fix it.')],
    { type: 'function_call', name: 'exec_command', call_id: 'a', arguments: '{"cmd":"ls"}' },
    { type: 'function_call_output', call_id: 'a', output: 'README.md' },
    message('assistant', 'Done.'),
  ];
  add(...payloads.map((payload) => ({ type: 'response_item', payload })));
  expect(read().entries.map(({ kind, text }) => `${kind} ${text}`)).toEqual([
    'prompt Fix it.',
    'call cmd: ls',
    'result README.md',
    'answer Done.',
  ]);
});

test('paging in either direction gives every entry once, whatever their sizes, and waits for a half-written line', () => {
  const sizes = fc.array(fc.constantFrom(0, 50, 90_000, 262_100, 700_000, 4_300_000), { maxLength: 6 });
  const property = fc.property(sizes, (lengths) => {
    const { file, add, read } = conversation('claude', 'home/.claude/projects/shop');
    add(...lengths.map((length, at) => said('user', `${at} é${'x'.repeat(length)}`)));
    appendFileSync(file, '{"type":"user","message":');
    const numbers = (pages) =>
      pages.flatMap(({ entries }) =>
        entries.flatMap(({ kind, text }) => (kind === 'note' ? [] : Number.parseInt(text, 10))),
      );
    const backwards = [read()];
    while (backwards[0].before !== null) backwards.unshift(read({ before: backwards[0].before }));
    const forwards = [read({ after: 0 })];
    while (forwards.at(-1).hasLater) forwards.push(read({ after: forwards.at(-1).after }));
    const readable = lengths.flatMap((length, at) => (length < 4_000_000 ? at : []));
    expect([numbers(backwards), numbers(forwards)]).toEqual([readable, readable]);
    appendFileSync(file, '{"content":"99"}}\n');
    for (const pages of [backwards, forwards]) expect(numbers([read({ after: pages.at(-1).after })])).toEqual([99]);
    rmSync(file);
  });
  fc.assert(property, { seed: 1, numRuns: 25 });
});

test('a link in the place of a transcript is not followed', () => {
  const { file, read } = conversation('claude', 'home/.claude/projects/shop');
  writeFileSync(join(dir, 'private.jsonl'), `${JSON.stringify(said('user', 'private'))}\n`);
  symlinkSync(join(dir, 'private.jsonl'), file);
  expect(read()).toBeUndefined();
});

test('no cut leaves a part of a secret', () => {
  const secret = 'SECRETSECRETSECRETSECRETSECRET';
  const property = fc.property(fc.nat(40), fc.nat(300), fc.nat(3000), (lead, copies, length) => {
    const text = '.'.repeat(lead) + secret.repeat(copies);
    expect(maskedStart(text, length, (each) => maskSecrets(each, [secret]))).not.toMatch(/[A-Z]/);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
