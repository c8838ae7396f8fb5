import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import { z } from 'zod';
import { type ImportedItem, type ImportOutcome, importOutcomeSchema } from '../../../../libs/api/requests.ts';
import { type Plan, planImport } from '../../../../libs/python-state/plan-import.ts';
import { readPythonState, type Skipped } from '../../../../libs/python-state/read-state.ts';
import { errorText } from '../../../../libs/text/error-text.ts';
import { type ApiClient, connectApi } from '../../api-client.ts';
import { CliError } from '../../cli-error.ts';
import { askDaemon, launchDaemon } from '../../daemon/control-socket.ts';
import { localUser } from '../../input.ts';
import { printJson, printTable } from '../../output/print.ts';
import { readConfig } from '../../read-config.ts';

interface ImportOptions {
  dryRun?: boolean;
  format: string;
}

interface ItemReport extends ImportedItem {
  outcome: ImportOutcome['outcome'] | 'failed';
  pending: string[];
  notes: string[];
}

const UNCHANGED = { 'already-known': 'already known', 'was-reset': 'stays reset', failed: 'failed' };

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
  if (format === 'json') printJson({ dryRun, items, skipped: state.skipped });
  else printReport(items, state.skipped, dryRun);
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

/** Services that it starts take no events in, and stop again afterwards. */
async function withServices<Result>(
  command: Command,
  wanted: 'if-running' | 'start-if-needed',
  work: (api: ApiClient | undefined) => Promise<Result>,
): Promise<Result> {
  const loaded = readConfig(command);
  const isRunning =
    process.env.THE_LOOP_API_URL ||
    (await askDaemon(loaded.config, 'status')) ||
    (await connectApi(command)
      .get('/status', {}, z.object({ ok: z.boolean() }))
      .catch(() => undefined));
  if (isRunning) return work(connectApi(command));
  if (wanted === 'if-running') return work(undefined);

  const report = await launchDaemon(loaded, 'off');
  if (report.outcome === 'failed')
    throw new CliError(1, `nothing was imported: ${report.error}. Has the Python tool been stopped?`);
  try {
    return await work(connectApi(command));
  } finally {
    if (report.outcome === 'ready') {
      await askDaemon(loaded.config, 'stop');
      console.error('note: the services ran only for this import; `the-loop start` carries on from here');
    }
  }
}

function printReport(items: ItemReport[], skipped: Skipped[], dryRun: boolean): void {
  const imported = dryRun ? 'would import' : 'imported';
  const rows = items.flatMap((item) => [
    item.outcome === 'imported' ? [item.ref, imported, describe(item)] : [item.ref, UNCHANGED[item.outcome]],
    ...item.notes.map((note) => ['', '', note]),
  ]);
  if (rows.length > 0) printTable(rows);
  for (const { file, reason } of skipped) printTable([[`skipped ${file}: ${reason}`]]);
  const count = items.filter(({ outcome }) => outcome === 'imported').length;
  console.log(`${imported} ${count} work ${count === 1 ? 'item' : 'items'}`);
}

function describe({ session, control, pulls, settled, pending }: ItemReport): string {
  const place = session?.adopt.tmuxName ? `in ${session.adopt.tmuxName}` : 'not yet in tmux';
  return [
    session ? `${session.paused ? 'paused' : 'active'} ${session.harness} session ${place}` : 'no session',
    control && `last command ${control.command}`,
    pulls.length > 0 && `with ${pulls.join(' and ')}`,
    `comments: ${settled.length} settled, ${pending.length} pending`,
  ]
    .filter(Boolean)
    .join('; ');
}
