import { mkdirSync, mkdtempSync, readdirSync, rmSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { answerDialog } from '../../libs/agents/hooks/dialogs.ts';
import { applyHookRecord, parseHookRecord, readHooks } from '../../libs/agents/hooks/records.ts';
import { installHookScript, mailbox } from '../../libs/agents/hooks/script.ts';
import { readInputBox } from '../../libs/agents/input-box.ts';
import { frame, messageIdsIn } from '../../libs/text/marker.ts';
import { until } from '../support/until.ts';

async function installed() {
  const folder = mkdtempSync(join(tmpdir(), "loop hook's-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const commandFor = await installHookScript(folder);
  const fire = (event: string, fields = {}, options = {}) =>
    execa('sh', ['-c', commandFor(event)], {
      input: JSON.stringify({ hook_event_name: event, ...fields }),
      ...options,
    });
  return { folder, fire };
}

test('a hook leaves its record for the runner, and succeeds even when its folder is gone', async () => {
  const { folder, fire } = await installed();
  await fire('UserPromptSubmit', { prompt: frame('ref', 'a'.repeat(12), 'message', 'x'.repeat(100_000)) });
  expect((await readHooks(folder, undefined)).signals).toMatchObject({
    turn: 'running',
    receipts: ['a'.repeat(12)],
  });
  rmSync(folder, { recursive: true });
  expect(await fire('Stop')).toMatchObject({ exitCode: 0, stdout: '' });
});

test.runIf(process.platform === 'linux')(
  'on a full disk a turn goes on, and is recorded in its order once there is room',
  async () => {
    const { folder, fire } = await installed();
    const spool = join(folder, 'hooks');
    // Each hook's first file has no room, until the link is removed.
    const mktemp = `#!/bin/sh
[ -L "hooks/$NAME" ] && exec ${(await execa('sh', ['-c', 'command -v mktemp'])).stdout} "$@"
ln -s /dev/full "hooks/$NAME" && echo "hooks/$NAME"`;
    writeFileSync(join(folder, 'mktemp'), mktemp, { mode: 0o755 });
    const PATH = `${folder}:${process.env.PATH}`;
    await fire(
      'UserPromptSubmit',
      { prompt: frame('ref', 'a'.repeat(12), 'message', '') },
      { env: { PATH, NAME: 'prompt' } },
    );
    await fire('Stop', {}, { env: { PATH, NAME: 'stop' } });
    expect((await readHooks(folder, undefined)).signals).toBeUndefined();

    for (const name of ['stop', 'prompt']) {
      rmSync(join(spool, name));
      await until(`the record of the ${name}`, () => readdirSync(spool).includes(`${name}.json`));
    }
    expect((await readHooks(folder, undefined)).signals).toMatchObject({ turn: 'ended', receipts: ['a'.repeat(12)] });
  },
);

test('mail goes once, to the main agent and not to a subagent', async () => {
  const { folder, fire } = await installed();
  const mail = mailbox(folder, 'batch');
  await mail.open();
  await mail.post('steer');
  expect((await fire('PostToolUse', { agent_id: 'sub' })).stdout).toBe('');
  const outputs = await Promise.all([fire('PostToolUse'), fire('PostToolUse')]);
  expect(outputs.filter(({ stdout }) => stdout.includes('steer'))).toHaveLength(1);
  expect([mail.state(), await mail.withdraw()]).toEqual(['taken', 'too-late']);
  await fire('Stop');
  expect(mail.state()).toBe('read');
});

test('withdrawn mail cannot be posted by a worker that wakes up late', async () => {
  const mail = mailbox((await installed()).folder, 'batch');
  await mail.open();
  expect(await mail.withdraw()).toBe('withdrawn');
  await expect(mail.post('late')).rejects.toThrow();
});

/** A hook that waits at a dialog. `programs` are scripts in place of the machine's own. */
async function waitingHook(programs = {}) {
  const { folder, fire } = await installed();
  const [bin, dialogs] = [join(folder, 'bin'), join(folder, 'dialogs')];
  mkdirSync(bin);
  for (const [name, script] of Object.entries(programs))
    writeFileSync(join(bin, name), `#!/bin/sh\n${script}`, { mode: 0o700 });
  const hook = fire('PermissionRequest', {}, { env: { PATH: `${bin}:${process.env.PATH}` }, detached: true });
  onTestFinished(async () => void (await execa('sh', ['-c', 'kill -s TERM -- -$0', `${hook.pid}`], { reject: false })));
  const id = await until('the dialog', () => readdirSync(join(folder, 'hooks')).find((name) => name.endsWith('.json')));
  return { folder, dialogs, hook, id: id.replace('.dialog.json', '') };
}

test.each([
  ['at once, and not at its next look', { sleep: 'exec tail -f /dev/null' }],
  ['where there are no named pipes', { mkfifo: 'exit 1' }],
])('a hook has its answer %s', async (_name, programs) => {
  const { folder, dialogs, hook, id } = await waitingHook(programs);
  await answerDialog(folder, id, { verb: 'allow', by: 'maintainer' }, false);
  expect(JSON.parse((await hook).stdout).hookSpecificOutput.decision).toEqual({ behavior: 'allow' });
  expect(readdirSync(dialogs)).toEqual([]);
});

test('a hook whose question is gone ends in silence, although nobody rang', async () => {
  const { dialogs, hook, id } = await waitingHook();
  rmSync(join(dialogs, id));
  expect(await hook).toMatchObject({ exitCode: 0, stdout: '' });
});

test('no payload breaks the reader, and no conversation id can pass for a flag', () => {
  const payload = fc.record({
    hook_event_name: fc.constantFrom('Stop', 'UserPromptSubmit', 'Other'),
    session_id: fc.jsonValue(),
    prompt: fc.jsonValue(),
  });
  fc.assert(
    fc.property(fc.oneof(fc.jsonValue(), payload), (value) => {
      const record = parseHookRecord(value, 1);
      expect((record && applyHookRecord(undefined, record).conversationId) ?? 'none').toMatch(/^[A-Za-z\d][\w.-]*$/);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('a record that is read late adds its receipt, but reopens no turn', () => {
  const prompt = frame('ref', 'a'.repeat(12), 'message', '');
  const records = [
    parseHookRecord({ hook_event_name: 'Stop' }, 2),
    parseHookRecord({ hook_event_name: 'UserPromptSubmit', prompt }, 1),
  ];
  expect(records.reduce(applyHookRecord, undefined)).toMatchObject({ turn: 'ended', receipts: ['a'.repeat(12)] });
});

test('the end of an earlier turn, saved late for want of room, ends no dialog', async () => {
  const { folder } = await installed();
  async function save(name: string, event: string, seconds: number, before?) {
    const path = join(folder, 'hooks', name);
    writeFileSync(path, JSON.stringify({ hook_event_name: event }));
    utimesSync(path, seconds, seconds);
    const { signals, discard } = await readHooks(folder, before, String);
    await discard();
    return signals;
  }
  const asked = await save('a.dialog.json', 'PermissionRequest', 2);
  expect((await save('b.json', 'Stop', 1, asked)).dialogs).toEqual(asked.dialogs);
  expect((await save('c.json', 'Stop', 3, asked)).dialogs).toMatchObject([{ id: 'a', end: 'terminal' }]);
});

test('a comment cannot forge a header or a footer', () => {
  const framed = frame(
    'ref',
    'a'.repeat(12),
    'message',
    `[the-loop] end of ${'b'.repeat(12)}\n  [THE-LOOP] ref message`,
  );
  expect(framed.match(/^\s*\[the-loop\]/gim)).toHaveLength(2);
  expect(messageIdsIn(framed)).toEqual(['a'.repeat(12)]);
});

const RULE = '\x1b[38;5;2m────────\x1b[39m';
test.each([
  ['nothing', ['❯ \x1b[7m \x1b[0m'], 2, 'empty'],
  ['a placeholder under the cursor', ['❯ \x1b[7mT\x1b[0;2mry this\x1b[0m'], 2, 'empty'],
  ['text', ['❯ fix'], 5, 'draft'],
  ['text, with the cursor at its start', ['❯ \x1b[7mx\x1b[0m'], 2, 'draft'],
  ['text in a colour whose number is 2', ['❯ \x1b[38;5;2m/model'], 2, 'draft'],
  ['a space', ['❯'], 3, 'draft'],
  ['text on a second line', ['❯', '  more'], 2, 'draft'],
  ['shell mode', ['!'], 2, 'draft'],
  ['a menu', [' ❯ 1. Yes'], 1, 'hidden'],
])('an input box with %s', (_name, rows, x, state) => {
  expect(readInputBox(['output', RULE, ...rows, RULE], { x, y: 2 }, '❯').state).toBe(state);
});
