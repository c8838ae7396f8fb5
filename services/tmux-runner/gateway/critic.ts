import { mkdir, writeFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { join, resolve } from 'node:path';
import { settingsFor } from '../../../libs/config/settings.ts';
import { builtInOf } from '../../../libs/critics/critic.ts';
import {
  type Envelope,
  programOf,
  type Round,
  roundSchema,
  runCriticIn,
  type Venue,
} from '../../../libs/critics/run-critic.ts';
import { gitGrant } from '../checkout/of-session.ts';
import { machineIn, type Whose } from '../session/confine.ts';
import type { Route } from './routes.ts';
import { newRunId, openRun } from './runs.ts';

const MOST_BYTES = 16 * 2 ** 20;
/** For one work item. */
const MOST_AT_ONCE = 8;
const NOT_FOUND = 'the-loop: no such program';

/**
 * $0 is its standard input, $1 its folder, and the rest its command. When $0 goes, as it does with the run, so does
 * the critic. The sandbox shows whatever program it is asked to start, so the critic's own is found only inside.
 */
const LAUNCH = `cd "$1" || exit 126; shift
command -v "$1" >/dev/null || { echo '${NOT_FOUND}' >&2; exit 127; }
{ while [ -e "$0" ]; do sleep 1; done; kill -KILL $$; } >/dev/null 2>&1 &
exec "$@" <"$0"`;

/**
 * Runs a critic that a confined agent wants for itself, on its checkout. The agent wrote the request, so nothing in it
 * has a say outside the critic's sandbox, and it is no round of the process.
 */
export const serveCritic: Route = async (runner, { itemId }, request, response) => {
  const { store, gateway } = runner;
  const asker = new AbortController();
  response.once('close', () => asker.abort());
  const round = roundSchema.parse(JSON.parse(await readBody(request)));
  const [record, state] = await Promise.all([store.records.get(itemId), store.sessions.get(itemId)]);
  const cwd = state?.home.cwd;
  if (!record || !cwd) throw new Error('the work item has no session');
  if (gateway.runs().filter(([, run]) => run.itemId === itemId && run.purpose === 'critic').length >= MOST_AT_ONCE)
    throw new Error(`${MOST_AT_ONCE} critics of this work item are running already`);
  // Also if the sandbox has been turned off since: the request came from one.
  const general = settingsFor(runner.config(), record.item);
  const whose = { runner, itemId, settings: { ...general, sandbox: { ...general.sandbox, enabled: true } } };
  const { reads = [] } = await gitGrant(whose, record.item, state.home);
  response.end(JSON.stringify(await runCriticApart(whose, round, { cwd, reads, signal: asker.signal })));
};

/** In a sandbox of its own, if there are sandboxes: `cwd` read-only, a new home, and no verbs. */
export async function runCriticApart(
  general: Whose,
  round: Round,
  { cwd, reads, signal }: { cwd: string; reads: readonly string[]; signal: AbortSignal },
): Promise<Envelope> {
  const whose = { ...general, settings: { ...general.settings, harnessArgs: {} } };
  const { gateway } = whose.runner;
  const { critic } = round;
  const runId = newRunId();
  const [folder, home] = ['given', 'home'].map((name) => join(gateway.folder, runId, name)) as [string, string];
  const harness = builtInOf(critic) ? critic.harness.toLowerCase() : '';
  const grant = await openRun(whose, { runId, purpose: 'critic', cwd, home, harness });
  const close = (): void => gateway.close(runId);
  signal.addEventListener('abort', close);
  const program = harness || !critic.command.includes('/') ? programOf(critic) : resolve(round.root, critic.command);
  const own = { isReadOnly: true, reads: [folder, ...reads], programs: harness ? [program] : [] };

  const run: Venue['run'] = async (args, stdin = '') => {
    await writeFile(join(folder, 'stdin'), stdin);
    const result = await machineIn(whose, cwd, grant, own).run({
      argv: ['sh', '-c', LAUNCH, join(folder, 'stdin'), round.cwd, program, ...args],
      env: critic.env,
      timeoutMs: critic.timeoutSeconds * 1000,
    });
    if (result.outcome !== 'exited') return { error: '', ...result, end: result.outcome, stdout: '', stderr: '' };
    return result.code === 127 && result.stderr.includes(NOT_FOUND) ? undefined : { ...result, end: 'exited' };
  };
  try {
    signal.throwIfAborted();
    await mkdir(folder, { recursive: true, mode: 0o700 });
    return await runCriticIn({ isConfined: whose.settings.sandbox.enabled, folder, run }, round);
  } finally {
    signal.removeEventListener('abort', close);
    close();
  }
}

async function readBody(request: IncomingMessage): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request) {
    size += chunk.length;
    if (size <= MOST_BYTES) chunks.push(chunk);
  }
  if (size > MOST_BYTES) throw new Error(`the prompt is longer than ${MOST_BYTES / 2 ** 20} MiB`);
  return Buffer.concat(chunks).toString();
}
