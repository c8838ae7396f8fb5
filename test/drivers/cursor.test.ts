import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { driver, oneShot } from '../../libs/agents/cursor/cursor.ts';
import { AGENTS } from '../../libs/agents/registry.ts';

const runFolder = mkdtempSync(join(tmpdir(), 'loop-cursor-'));
afterAll(() => rmSync(runFolder, { recursive: true }));

const SETUP = {
  command: 'agent',
  args: [],
  extraArgs: [],
  env: {},
  fullEnv: { HOME: runFolder },
  settleSeconds: 0,
  escapeAt: 'paths',
};
const LAUNCH = { conversationId: 'id', prompt: 'Header\nprivate words', cwd: '/work', runFolder, trusted: ['/work'] };
const DIALOG = '│ ⚠ Workspace Trust Required │\n│ [a] Trust this workspace │';

test("Cursor is trusted by its flag, unless trust is off or the checkout is a fork's", async () => {
  const launches = [LAUNCH, { ...LAUNCH, trusted: [] }, { ...LAUNCH, isFork: true }];
  const commands = await Promise.all(launches.map((launch) => driver(SETUP).launch(launch)));
  expect(commands.map(({ argv }) => argv.includes('--trust'))).toEqual([true, false, false]);
  expect(readFileSync(/in (\S+);/.exec(commands[0].argv.at(-1))[1], 'utf8')).toBe(LAUNCH.prompt);
  expect(driver(SETUP).trust).toBeDefined();
});

test('its trust dialog is never taken for readiness, however long it stands', async () => {
  const stateAt = async (screen: string) =>
    (await driver(SETUP).observe({ epoch: 'run', screen: async () => [screen] })).state;
  expect([await stateAt(DIALOG), await stateAt(DIALOG), await stateAt('> ')]).toEqual(['starting', 'starting', 'idle']);
});

test('as a critic, a refusal is an error whatever its exit code, and a review that quotes one is not', () => {
  expect(oneShot.read(DIALOG).error).toContain('--trust');
  expect(oneShot.read('Please sign in.').error).toBe('it gave no result');
  expect(oneShot.read(JSON.stringify({ type: 'result', result: DIALOG }))).toMatchObject({
    output: DIALOG,
    error: undefined,
  });
  const trusts = (isConfined: boolean) => oneShot.invoke({ extraArgs: [], isConfined }).args.includes('--trust');
  expect([trusts(true), trusts(false)]).toEqual([true, false]);
});

test.each([...AGENTS])('%s gets no ticket text in its arguments, as an agent or as a critic', async (_name, agent) => {
  const { launch, resume = launch } = (await agent.load()).driver(SETUP);
  const question = { prompt: LAUNCH.prompt, promptFile: '/prompt', model: '', cwd: '/work', extraArgs: [] };
  const { args } = (await agent.loadOneShot()).oneShot.invoke(question);
  expect([...(await launch(LAUNCH)).argv, ...(await resume(LAUNCH)).argv, ...args].join(' ')).not.toContain('private');
});
