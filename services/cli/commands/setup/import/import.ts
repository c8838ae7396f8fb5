import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import { importOutcomeSchema } from '../../../../../libs/api/import.ts';
import { type Plan, planImport } from '../../../../../libs/python-state/plan-import.ts';
import { readPythonState } from '../../../../../libs/python-state/read-state.ts';
import { errorText } from '../../../../../libs/runtime/error-text.ts';
import type { ApiClient } from '../../../api-client.ts';
import { CliError } from '../../../cli-error.ts';
import { localUser } from '../../../local-user.ts';
import { printJson } from '../../../output/print.ts';
import { type ItemReport, printReport } from './print-report.ts';
import { withServices } from './with-services.ts';

interface ImportOptions {
  dryRun?: boolean;
  format: string;
}

export async function importState(
  folder: string,
  { dryRun = false, format }: ImportOptions,
  command: Command,
): Promise<void> {
  const state = readPythonState(findStateRoot(resolve(folder)));
  const items = await withServices(command, dryRun ? 'if-running' : 'start-if-needed', async (api) => {
    const reports: ItemReport[] = [];
    for (const plan of planImport(state, Date.now())) reports.push(await importOne(api, plan, dryRun));
    return reports;
  });
  const report = { dryRun, items, skipped: state.skipped };
  if (format === 'json') printJson(report);
  else printReport(report);
  if (items.length === 0 || items.some(({ outcome }) => outcome === 'failed')) process.exitCode = 1;
}

function findStateRoot(folder: string): string {
  if (!existsSync(folder)) throw new CliError(2, `there is no folder ${folder}`);
  const holdsState = (root: string): boolean =>
    ['portable', 'local', 'sessions', 'poll-state.json'].some((name) => existsSync(join(root, name)));
  const root = [join(folder, '.the-loop'), folder].find(holdsState);
  if (root) return root;
  throw new CliError(2, `${folder} has no portable/ or local/ folder; name the state.root of the Python tool`);
}

/** With no services to ask, a dry run goes by the files alone. */
async function importOne(
  api: ApiClient | undefined,
  { item, pending, notes }: Plan,
  dryRun: boolean,
): Promise<ItemReport> {
  const report = { ...item, pending, notes };
  if (!api) return { ...report, outcome: 'imported' };
  try {
    const answer = await api.post('/import', { item, actor: localUser(), dryRun }, importOutcomeSchema);
    return {
      ...report,
      outcome: answer.outcome,
      notes: answer.outcome === 'imported' ? [...notes, ...answer.notes] : [],
    };
  } catch (error) {
    return { ...report, outcome: 'failed', notes: [errorText(error)] };
  }
}
