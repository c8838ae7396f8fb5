import { mkdir, writeFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { join, resolve } from 'node:path';
import { settingsFor } from '../../../libs/config/settings.ts';
import { builtInOf } from '../../../libs/critics/critic.ts';
import { programOf, roundSchema, runCriticIn, type Venue } from '../../../libs/critics/run-critic.ts';
import { gitGrant } from '../checkout/of-session.ts';
import { machineIn } from '../session/confine.ts';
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
 * Runs a session's critic in a sandbox of its own: the checkout read-only, a new home, and no verbs. The agent wrote
 * the request, so nothing in it has a say outside that sandbox.
 */
export const serveCritic: Route = async (runner, { itemId }, request, response) => {
  const { store, gateway } = runner;
  const round = roundSchema.parse(JSON.parse(await readBody(request)));
  const { critic } = round;
  const [record, state] = await Promise.all([store.records.get(itemId), store.sessions.get(itemId)]);
  const cwd = state?.home.cwd;
  if (!record || !cwd) throw new Error('the work item has no session');
  if (gateway.runs().filter(([, run]) => run.itemId === itemId && run.purpose === 'critic').length >= MOST_AT_ONCE)
    throw new Error(`${MOST_AT_ONCE} critics of this work item are running already`);
  // Also if the sandbox has been turned off since: the request came from one.
  const general = settingsFor(runner.config(), record.item);
  const settings = { ...general, harnessArgs: {}, sandbox: { ...general.sandbox, enabled: true } };
  const whose = { runner, itemId, settings };

  const runId = newRunId();
  const [folder, home] = ['given', 'home'].map((name) => join(gateway.folder, runId, name)) as [string, string];
  const harness = builtInOf(critic) ? critic.harness.toLowerCase() : '';
  const grant = await openRun(whose, { runId, purpose: 'critic', cwd, home, harness });
  response.once('close', () => gateway.close(runId));
  const program = harness || !critic.command.includes('/') ? programOf(critic) : resolve(round.root, critic.command);
  const { reads = [] } = await gitGrant(whose, record.item, state.home);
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
    if (request.socket.destroyed) return;
    await mkdir(folder);
    response.end(JSON.stringify(await runCriticIn({ isConfined: true, folder, run }, round)));
  } finally {
    gateway.close(runId);
  }
};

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
