import { findScenarios } from '../../../../libs/process/scenarios/find-scenarios.ts';
import { CliError } from '../../cli-error.ts';
import { printJson, printTable } from '../../output/print.ts';
import { openRepository } from './repository.ts';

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
