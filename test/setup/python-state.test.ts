import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { planImport } from '../../libs/python-state/plan-import.ts';
import { readPythonState } from '../../libs/python-state/read-state.ts';
import { pythonFiles, STARTED_AT, slugOf, started } from './python-files.ts';

const NOW = Date.parse('2026-04-01T00:00:00Z');
const [ISSUE, PULL] = ['github:acme/shop.js#1', 'github:acme/shop.js#2'];

function scene() {
  const project = mkdtempSync(join(tmpdir(), 'loop-'));
  onTestFinished(() => rmSync(project, { recursive: true }));
  const files = pythonFiles(join(project, '.the-loop'));
  return { ...files, project, plans: () => planImport(readPythonState(files.root), NOW) };
}

test('identity comes from inside the file, and names and paths are completed', () => {
  const { write, local, plans, project } = scene();
  const ref = 'github:git.example.com/acme/shop#7';
  write('portable/other-name-9.json', { ref, control: { ...started(ref), command: 'do' }, poll: { gaveUp: {} } });
  local(ref, { cwd: 'work/7', runner: 'process', harnessSessionId: 'c7' });
  expect(plans().map(({ item }) => item)).toMatchObject([
    {
      ref,
      control: { command: 'start', at: Date.parse(STARTED_AT) },
      session: {
        paused: false,
        adopt: {
          tmuxName: 'loop-github-git_example_com-acme-shop-7',
          conversationId: 'c7',
          cwd: join(project, 'work/7'),
        },
      },
    },
  ]);
});

test("a pull request's comment that its issue's record shows as delivered is settled", () => {
  const { portable, local, plans } = scene();
  portable(PULL, { poll: { commentAttempts: { PRRC_sent: 1, PRRC_waits: 1 } } });
  local(ISSUE, { recentDeliveries: ['poll-comment-PRRC_sent'], pullRequests: [7, { workItem: { ref: PULL } }] });
  expect(plans()).toMatchObject([
    { item: { ref: PULL, control: undefined, settled: ['PRRC_sent'] }, pending: ['PRRC_waits'] },
    { item: { ref: ISSUE, pulls: [PULL] }, notes: [expect.stringContaining('unreadable')] },
  ]);
});

test.for([
  [{}, { control: { command: 'start' }, settled: ['IC_older'] }],
  [{ sealed: true }, { control: { command: 'stop', at: NOW }, settled: [] }],
  [
    { control: null, poll: null },
    { control: { command: 'stop', at: NOW }, settled: [] },
  ],
])('older places count only for an absent section: %j', ([sections, item]) => {
  const { write, portable, plans } = scene();
  write(`sessions/control/${slugOf(ISSUE)}.json`, started(ISSUE));
  write('sessions/poll-state.json', { items: { [ISSUE]: { seenComments: ['IC_older'] } } });
  write('poll-state.json', { items: { [ISSUE]: { seenComments: ['IC_oldest'] } } });
  portable(ISSUE, sections);
  expect(plans()).toMatchObject([{ item }]);
});

test('foreign files are passed over, and unreadable or unsafe records are named', () => {
  const { write, local, root } = scene();
  for (const path of ['portable/index.json', 'local/a-1.json.tmp', 'local/notes.json', 'local/cut-3.json'])
    write(path, '{');
  local(ISSUE, { tmuxTarget: 'my-shell' });
  local(PULL, { harnessSessionId: '--help' });
  const { items, skipped } = readPythonState(root);
  expect(items).toEqual([]);
  expect(skipped.map(({ file, reason }) => `${basename(file)} ${reason}`)).toEqual(
    [/^cut-3.json it is not JSON/, /-1.json tmuxTarget/, /-2.json harnessSessionId/].map((each) =>
      expect.stringMatching(each),
    ),
  );
});

test('whatever a field holds, the record is imported or named as skipped', () => {
  const { local, root } = scene();
  const field = fc.constantFrom(
    'status',
    'cwd',
    'createdAt',
    'tmuxTarget',
    'pullRequests',
    'recentDeliveries',
    'workItem',
  );
  const property = fc.property(field, fc.jsonValue(), (name, value) => {
    local(ISSUE, { [name]: value });
    const state = readPythonState(root);
    expect(planImport(state, NOW).length + state.skipped.length).toBe(1);
  });
  fc.assert(property, { seed: 1 });
});
