import { mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { forLineMode } from '../../services/tmux-runner/delivery/send.ts';
import { blockReader } from '../../services/tmux-runner/tmux/control-client.ts';
import { listPanes } from '../../services/tmux-runner/tmux/panes.ts';
import { paste } from '../../services/tmux-runner/tmux/paste.ts';
import { newSession } from '../../services/tmux-runner/tmux/sessions.ts';
import { connectTmux } from '../../services/tmux-runner/tmux/tmux.ts';
import { privateTmux } from '../support/tmux.ts';
import { until } from '../support/until.ts';

const dir = mkdtempSync(join(tmpdir(), 'loop-tmux-'));
const server = privateTmux(dir);
const options = {
  binary: 'tmux',
  socket: server.socket,
  timeoutMs: 20_000,
  env: { PATH: process.env.PATH, HOME: dir },
};
const tmux = connectTmux({ ...options, mayStartServer: true });
afterAll(async () => {
  tmux.close();
  await server.stop();
  rmSync(dir, { recursive: true });
});

async function recorder(name: string) {
  const file = join(dir, name);
  const marks = { owner: name, epoch: `epoch${name}`, seq: 0, batch: '', tokenHash: '' };
  await newSession(tmux, { name, marks, env: {}, argv: ['sh', '-c', 'stty raw -echo; exec cat >"$1"', 'sh', file] });
  const pane = await until('cat', async () =>
    (await listPanes(tmux, name)).panes.find(({ command }) => command === 'cat'),
  );
  const send = (seq: number, id = `batch${seq}`, changes = {}) =>
    paste(
      tmux,
      { sessionName: name, pane: { ...pane, ...changes }, requireStillCursor: false, batch: { id, seq } },
      [String(seq)],
      true,
    );
  return { pane, send, typed: () => readFileSync(file, 'utf8') };
}

test('a look at a server that is not running does not start one', async () => {
  expect(await listPanes(tmux, 'any')).toEqual({ outcome: 'no-server' });
  expect(() => statSync(server.socket)).toThrow();
});

test('a missing tmux program is doubt, not absence', async () => {
  const missing = connectTmux({ ...options, binary: join(dir, 'no-tmux'), mayStartServer: true });
  expect(await listPanes(missing, 'any')).toMatchObject({
    outcome: 'unknown',
    error: expect.stringContaining('ENOENT'),
  });
});

test('the pane takes each number once, and never an older one', async () => {
  const { send, typed } = await recorder('fence');
  const outcomes = [];
  for (const seq of [1, 2, 2, 9, 10, 9, 10, 11, 1]) outcomes.push((await send(seq)).outcome);
  expect(outcomes.join(' ')).toBe('pasted pasted duplicate pasted pasted ahead duplicate pasted ahead');
  await until('the last paste', () => typed().endsWith('11\r'));
  expect(typed()).toBe('1\r2\r9\r10\r11\r');
});

test('another batch under a used number is not taken for a duplicate', async () => {
  const { send } = await recorder('restored');
  await send(5);
  expect(await send(5, 'other')).toEqual({ outcome: 'ahead', seq: 5 });
});

test('a successor, a dead pane and a missing session are each named, and leave no buffer', async () => {
  const { pane, send, typed } = await recorder('refusals');
  expect(await send(1, 'batch', { epoch: 'earlier' })).toEqual({ outcome: 'stale' });
  process.kill(pane.pid, 'SIGKILL');
  await until('the pane to die', async () => (await listPanes(tmux, 'refusals')).panes[0].dead);
  expect(await send(1)).toEqual({ outcome: 'dead' });
  await server.run('kill-session', '-t', '=refusals');
  expect(await send(1)).toEqual({ outcome: 'absent' });
  expect(typed()).toBe('');
  expect(await server.buffers()).toEqual([]);
});

test("a line break in a program's name adds no pane to the listing", async () => {
  const marks = { owner: 'named', epoch: 'named', seq: 0, batch: '', tokenHash: '' };
  await newSession(tmux, { name: 'named', marks, env: {}, argv: ['bash', '-c', 'exec -a "$0" cat', 'odd\npane|x|0'] });
  const { panes } = await until('the name', async () => {
    const listing = await listPanes(tmux, 'named');
    return listing.panes[0].command.startsWith('odd') && listing;
  });
  expect(panes).toMatchObject([{ command: 'odd+pane+x+0' }]);
});

test('any text is pasted unchanged', async () => {
  const syntax = fc.constantFrom(...'"\'\\$~#{};%\n\r\t -\x1b\x7f', '#{pane_id}', '%if', '\\;', '$HOME', '\\101');
  const text = fc
    .array(fc.oneof(syntax, fc.string({ unit: 'binary' })), { minLength: 1 })
    .map((parts) => parts.join('').replaceAll('\0', '') || '-');
  const { pane, typed } = await recorder('texts');
  let [seq, sent] = [0, ''];
  await fc.assert(
    fc.asyncProperty(text, async (value) => {
      const target = { sessionName: 'texts', pane, requireStillCursor: false, batch: { id: `b${++seq}`, seq } };
      expect(await paste(tmux, target, [value], true)).toEqual({ outcome: 'pasted' });
      // tmux pastes a line feed as a carriage return.
      sent += `${value.replaceAll('\n', '\r')}\r`;
    }),
    { seed: 1, numRuns: 300 },
  );
  await until('the last paste', () => typed().length >= sent.length);
  expect(typed()).toBe(sent);
});

test('control output is read the same however it is cut, and a pane cannot end a block', () => {
  const output = '%session-changed $1 x\n%begin 1 7 1\n%end 1 6 1\nline\n%end 1 7 1\n%begin 1 8 1\nbad\n%error 1 8 1\n';
  fc.assert(
    fc.property(fc.array(fc.nat(output.length)), (cuts) => {
      const blocks = [];
      const read = blockReader((block) => blocks.push(block));
      const edges = [0, ...cuts.sort((a, b) => a - b), output.length];
      for (const [index, edge] of edges.slice(1).entries()) read(output.slice(edges[index], edge));
      expect(blocks).toEqual([
        { failed: false, lines: ['%end 1 6 1', 'line'] },
        { failed: true, lines: ['bad'] },
      ]);
    }),
    { seed: 1 },
  );
});

test("in line mode no line exceeds the kernel's limit, which is 1,024 bytes on macOS", () => {
  const text = ['x'.repeat(1030), '😀'.repeat(700), 'short'].join('\n');
  const lines = forLineMode(text, 1000).split('\n');
  expect(lines.filter((line) => Buffer.byteLength(line) > 1000)).toEqual([]);
  expect(lines.join('')).toBe(text.replaceAll('\n', ''));
});
