import { spawnSync } from 'node:child_process';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { execa } from 'execa';
import { until } from './until.ts';

/** CI must leave nothing out, so there the tests fail without it. */
export const HAS_LFS = process.env.CI === 'true' || spawnSync('git', ['lfs', 'version']).status === 0;

interface OriginOptions {
  defaultBranch?: string;
  /** Contents by relative path. */
  files?: Record<string, string>;
}

/** Makes a new bare repository with one commit under `dir`, and resolves with its path. */
export async function createOrigin(
  dir: string,
  { defaultBranch = 'trunk', files = { 'README.md': '# Shop\n' } }: OriginOptions = {},
): Promise<string> {
  await mkdir(dir, { recursive: true });
  const home = await mkdtemp(resolve(dir, 'origin-'));
  const origin = join(home, 'origin.git');
  const tree = join(home, 'tree');
  await mkdir(tree);
  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(tree, path)), { recursive: true });
    await writeFile(join(tree, path), content);
  }
  // The user's own git settings (signing, hooks, GIT_DIR) stay out of it.
  const git = execa({ cwd: tree, extendEnv: false, env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' } });
  await git`git init --initial-branch ${defaultBranch}`;
  await git`git add --all --force`;
  await git`git -c user.name=maintainer -c user.email=maintainer@example.com commit --allow-empty -m Start`;
  await git`git clone --bare . ${origin}`;
  await rm(tree, { recursive: true });
  return origin;
}

/** Has the scripted agent run a shell line, and resolves with its exit code and all that it printed. */
export async function inAgent(stack, issue, script: string): Promise<string> {
  const before = stack.agents.runs(issue.ref).length;
  await issue.comment(`\`AGENT-RUN{${JSON.stringify(['sh', '-c', script])}}\``);
  const { code, stdout, stderr } = await until(script, () => stack.agents.runs(issue.ref)[before]);
  return `${code}: ${(stdout + stderr).trim()}`;
}

/** Undefined if the branch has no such file. */
export async function readFromOrigin(origin: string, branch: string, path: string): Promise<string | undefined> {
  const { failed, stdout } = await execa('git', [`--git-dir=${origin}`, 'show', `${branch}:${path}`], {
    reject: false,
  });
  return failed ? undefined : stdout;
}
