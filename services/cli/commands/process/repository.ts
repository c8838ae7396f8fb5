import { existsSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { type CheckResult, checkWorkItem } from '../../../../libs/process/gate/check-work-item.ts';
import { readSpecFolder } from '../../../../libs/process/gate/read-spec-folder.ts';
import { findScenarios } from '../../../../libs/process/scenarios/find-scenarios.ts';
import { findRepoRoot, type RepoConfig, readRepoConfig } from '../../../../libs/repo-config/repo-config.ts';
import { AgentFolder } from '../../../../libs/sandbox/agent-files.ts';
import { CliError } from '../../cli-error.ts';
import { printJson, printTable } from '../../output/print.ts';

export function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** The repository that was named, or else the one around the working directory. */
export function openRepository(named: string | undefined): { root: string; config: RepoConfig } {
  const root = named === undefined ? findRepoRoot(process.cwd()) : resolve(named);
  if (!isFolder(root)) throw new CliError(2, `${root} is not a folder`);
  return { root, config: readRepoConfig(root) };
}

interface CheckOptions {
  repo?: string;
  all?: boolean;
  recompute?: boolean;
  failOn: 'unmet' | 'block';
  format: string;
}

export function check(id: string | undefined, { repo, all, recompute, failOn, format }: CheckOptions): void {
  if ((id === undefined) === !all) throw new CliError(2, 'name one work item, such as issue-15, or give --all');
  if (id !== undefined && /^\.{0,2}$|[/\\]/.test(id))
    throw new CliError(2, `"${id}" is not the name of a spec folder, such as issue-15`);
  if (repo !== undefined && !isFolder(repo)) {
    const unresolved = { workItem: id ?? '', currentNode: '', ok: false, parked: null, nodes: [], repoResolved: false };
    if (format === 'json') printJson(all ? [unresolved] : unresolved);
    throw new CliError(1, `${repo} is not a folder`);
  }
  const { root, config } = openRepository(repo);
  const { specDir } = config.settings.workflow;
  const hasFolder = (name: string): boolean => isFolder(join(root, specDir, name));
  const ids =
    id === undefined
      ? new AgentFolder(root).names(specDir).filter((name) => !name.startsWith('.') && hasFolder(name))
      : [id];
  const results = ids
    .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
    .map((name) => checkWorkItem(name, readSpecFolder(root, specDir, name), recompute ? 'recomputed' : 'stored'));

  if (id !== undefined && !hasFolder(id)) results[0]?.warnings.push(`there is no folder ${specDir}/${id} yet`);
  for (const name of ['pdlc.yaml', 'graph.yaml'].filter((file) => existsSync(join(root, '.the-loop', file))))
    console.error(`the-loop: .the-loop/${name} is ignored: a repository cannot replace the process`);
  if (format === 'json') printJson(all ? results : results[0]);
  else if (results.length === 0) console.log(`No work items in ${specDir}.`);
  else results.forEach(printResult);
  const fails = ({ ok, nodes }: CheckResult): boolean =>
    failOn === 'unmet' ? !ok : nodes.some(({ status }) => status === 'block');
  if (results.some(fails)) process.exitCode = 1;
}

function printResult({ workItem, ok, currentNode, nodes, warnings }: CheckResult): void {
  const lines = nodes
    .filter((row) => row.outcome !== 'not-reached')
    .flatMap((row) => [
      `  ${row.status.padEnd(5)}  ${row.node}`,
      ...row.messages.map((message) => `           ${message}`),
    ]);
  const title = `${workItem}: ${ok ? 'ok' : 'UNMET'} (at ${currentNode})`;
  for (const line of [title, ...lines, ...warnings.map((warning) => `  warning: ${warning}`)]) printTable([[line]]);
}

const COLUMNS = ['#', 'Feature', 'Scenario', 'Requirement', 'Location'];

export function showScenarios({ root: named, glob, format }: { root?: string; glob?: string[]; format: string }): void {
  const { root, config } = openRepository(named);
  if (glob?.includes('')) throw new CliError(2, '--glob is empty');
  const globs = glob?.map((pattern) => (pattern.startsWith(`${root}/`) ? pattern.slice(root.length + 1) : pattern));
  const scenarios = findScenarios(root, globs ?? config.settings.testing.integrationTestGlobs);
  const rows = scenarios.map(({ feature, scenario, requirement, file, line }, index) =>
    [String(index + 1), feature, scenario, requirement, `${file}:${line}`].map((cell) => cell || '-'),
  );
  if (format === 'json') printJson(scenarios);
  else if (rows.length === 0)
    console.log('No scenarios. Name the test files with --glob or testing.integrationTestGlobs.');
  else if (format === 'table') printTable([COLUMNS, ...rows]);
  else printTable([COLUMNS, COLUMNS.map(() => '---'), ...rows].map((row) => [markdownRow(row)]));
}

function markdownRow(cells: string[]): string {
  return `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
}
