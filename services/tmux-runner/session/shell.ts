import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { Config } from '../../../libs/config/schema.ts';
import { makePrivateFolder, statePaths } from '../../../libs/runtime/state-paths.ts';
import { wrappedSchema } from '../../../libs/sandbox/types.ts';
import { gitGrant, whoseIs } from '../checkout/of-session.ts';
import { newRunId, openRun } from '../gateway/runs.ts';
import type { Runner } from '../runner.ts';
import { wrapRun } from './confine.ts';

// The runner knows what a work item's sandbox holds, and the command line has the person's terminal. The wrapped command
// passes between them in a file, since its variables may be secrets, which Redis would keep.

const SHELL = ['/bin/sh', '-c', 'exec "$(printenv SHELL || echo /bin/sh)" "$@"', 'sh'];
const UNCLAIMED_MS = 60_000;

/** Arguments for the shell go at the end of `argv`. Removing `gatewayRun` closes its way out. */
const shellSchema = wrappedSchema.extend({ gatewayRun: z.string().optional() });
type Shell = z.infer<typeof shellSchema>;

function folderOf({ state }: Config): string {
  return join(statePaths(state.root).sessions, '.shells');
}

/** Gives the id by which `takeShell` finds it, or undefined when the session has no folder. */
export async function offerShell(runner: Runner, itemId: string): Promise<string | undefined> {
  const { store, gateway } = runner;
  const [record, state] = await Promise.all([store.records.get(itemId), store.sessions.get(itemId)]);
  const cwd = state?.home.cwd;
  if (!record || !cwd || !existsSync(cwd)) return undefined;
  const whose = whoseIs(runner, itemId, record.item);
  const runId = newRunId();
  const git = await gitGrant(whose, record.item, state.home);
  const wayOut = await openRun(whose, { runId, purpose: 'shell', cwd });
  const shell: Shell = {
    ...(await wrapRun(whose, { cwd, argv: SHELL }, git, wayOut)),
    gatewayRun: wayOut.gateway && join(gateway.folder, runId),
  };
  const folder = folderOf(runner.config());
  makePrivateFolder(folder);
  writeFileSync(join(folder, runId), JSON.stringify(shell), { mode: 0o600 });
  setTimeout(() => takeShell(runner.config(), runId) && gateway.close(runId), UNCLAIMED_MS).unref();
  return runId;
}

/** Undefined on another machine, or the second time. */
export function takeShell(config: Config, id: string): Shell | undefined {
  const file = join(folderOf(config), id);
  if (!existsSync(file)) return undefined;
  const shell = shellSchema.parse(JSON.parse(readFileSync(file, 'utf8')));
  rmSync(file);
  return shell;
}
