import { appendFileSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parsePolicy } from '../../libs/process/policy.ts';
import starter from '../../libs/repo-config/starter.yaml?raw';
import { initRepo } from '../../services/cli/commands/setup/init.ts';
import { CONFIG, repositoryWith } from './repository.ts';

test('a work item with no spec folder waits at phase selection', async () => {
  const { cli } = repositoryWith({});
  expect(await cli(['check', 'issue-1'])).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining('issue-1: UNMET (at phase-selection)'),
  });
  expect((await cli(['check', 'issue-1', '--recompute', '--fail-on', 'block'])).exitCode).toBe(0);
  expect((await cli(['check'])).exitCode).toBe(2);
  expect((await cli(['check', '--all', '--repo', 'absent', '--fail-on', 'block'])).exitCode).toBe(1);
});

test('a check still fails when its reader has left', async () => {
  const check = repositoryWith({}).cli(['check', 'issue-1']);
  check.stdout.destroy();
  expect((await check).exitCode).toBe(1);
});

test("each repository's own spec directory is checked", async () => {
  const { cli } = repositoryWith({
    [`a/${CONFIG}`]: 'workflow: {specDir: plans, phases: [x]}\ntdd: {mode: strict}',
    'a/plans/issue-1/design.md': 'garbage',
    'b/plans/issue-1/design.md': 'garbage',
    'b/docs/specs/issue-2/notes.md': '',
  });
  const check = (repo) => cli(['check', '--all', '--repo', repo, '--fail-on', 'block', '--format', 'json']);
  expect(await check('a')).toMatchObject({ exitCode: 1, stdout: expect.stringContaining('plans/issue-1/design.md:1') });
  expect(JSON.parse((await check('b')).stdout)).toMatchObject([{ workItem: 'issue-2' }]);
});

test('an artifact that is not a plain file blocks, and is not read', async () => {
  const { root, cli } = repositoryWith({ 'docs/specs/issue-1/notes.md': '' });
  symlinkSync('/dev/null', join(root, 'docs/specs/issue-1/design.md'));
  expect((await cli(['check', 'issue-1'])).stdout).toContain(
    'design.md: the file cannot be read: it is not a plain file',
  );
});

test('scenarios are listed with their requirements', async () => {
  const { cli } = repositoryWith({
    'a.integration.test.ts': '/** Feature: Login\n * Requirement: R1\n * Scenario: Good\n * Given a user */',
    'tests/integration/b.py': '"""Scenario Outline: Bad\r\nRequirement: R2"""',
    'node_modules/c.integration.test.ts': '// Scenario: Foreign',
  });
  expect(JSON.parse((await cli(['scenarios', '--format', 'json'])).stdout)).toEqual([
    {
      feature: 'Login',
      scenario: 'Good',
      requirement: 'R1',
      steps: ['Given a user'],
      file: 'a.integration.test.ts',
      line: 3,
    },
    { feature: '', scenario: 'Bad', requirement: 'R2', steps: [], file: 'tests/integration/b.py', line: 1 },
  ]);
});

test('a glob may be absolute, but not empty', async () => {
  const { root, cli } = repositoryWith({ 'tests/a.py': '# Scenario: Found' });
  expect((await cli(['scenarios', '--glob', `${root}/tests/*.py`])).stdout).toContain('Found');
  expect(await cli(['scenarios', '--glob', ''])).toMatchObject({ exitCode: 2, stderr: 'the-loop: --glob is empty' });
});

test("a prompt may look like a global option, and the envelope's folder is made", async () => {
  const { root, cli } = repositoryWith({
    [CONFIG]: 'reviews: {critics: [{name: a, command: cat, stdin: true}]}',
  });
  for (const prompt of ['-c is ignored', '--version']) {
    expect(await cli(['critic', 'run', 'a', '--prompt', prompt, '--output-file', 'rounds/1.json'])).toMatchObject({
      exitCode: 0,
    });
    expect(JSON.parse(readFileSync(join(root, 'rounds/1.json'), 'utf8')).output).toBe(prompt);
  }
});

test('graph show gives the nodes and the ways back', async () => {
  const { edges } = JSON.parse((await repositoryWith({}).cli(['graph', 'show', '--format', 'json'])).stdout);
  expect(edges).toContainEqual({ from: 'design-approval', to: 'design', on: 'changes-requested' });
});

test('the starter config spells out the defaults, and a bad value is named with its line', () => {
  expect(parsePolicy(starter)).toEqual(parsePolicy(''));
  expect(() => parsePolicy('autonomy:\n  defaultTier: 9')).toThrow(':2: autonomy.defaultTier must be at most 5');
  expect(() => parsePolicy('workflow: {specDir: ../x}')).toThrow('inside the repository');
});

test('a label prefix keeps the space at its end', () => {
  expect(parsePolicy('workflow: {phaseLabelPrefix: "phase: "}').phaseLabelPrefix).toBe('phase: ');
});

test('the harness config is added at the root of the repository, and never replaced', async () => {
  const { root } = repositoryWith({ 'src/a.ts': '' });
  onTestFinished(() => void vi.restoreAllMocks());
  vi.spyOn(process, 'cwd').mockReturnValue(join(root, 'src'));
  vi.spyOn(console, 'log').mockReturnValue();
  await initRepo(new Command());
  appendFileSync(join(root, CONFIG), '# ours');
  await initRepo(new Command());
  expect(readFileSync(join(root, CONFIG), 'utf8')).toBe(`${starter}# ours`);
});
