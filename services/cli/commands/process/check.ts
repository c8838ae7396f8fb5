import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type CheckResult, checkWorkItem } from '../../../../libs/process/gate/check-work-item.ts';
import { namesIn, readSpecFolder } from '../../../../libs/process/gate/read-spec-folder.ts';
import { CliError } from '../../cli-error.ts';
import { printJson, printTable } from '../../output/print.ts';
import { isFolder, openRepository } from './repository.ts';

interface Options {
  repo?: string;
  all?: boolean;
  recompute?: boolean;
  failOn: 'unmet' | 'block';
  format: string;
}

export function check(id: string | undefined, { repo, all, recompute, failOn, format }: Options): void {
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
    id === undefined ? namesIn(join(root, specDir)).filter((name) => !name.startsWith('.') && hasFolder(name)) : [id];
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
