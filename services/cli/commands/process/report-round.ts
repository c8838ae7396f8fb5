import { type Critic, digestOf } from '../../../../libs/critics/critic.ts';
import type { Envelope } from '../../../../libs/critics/run-critic.ts';
import { processResultSchema } from '../../../../libs/domain/process/requests.ts';
import { errorText } from '../../../../libs/runtime/error-text.ts';
import { apiClient } from '../../api-client.ts';

/** Keeps the request under the API's limit. A verdict is at the end, so the middle goes. */
const KEPT_AT_EACH_END = 75_000;

/** Inside a session, tells the stack of a round and what it used. Stdout and the exit code stay the critic's. */
export async function reportRound(critic: Critic, { attribution, ok, output: whole, usage }: Envelope): Promise<void> {
  const { THE_LOOP_SESSION_TOKEN: token, THE_LOOP_API_URL: url } = process.env;
  if (!token || !url) return;
  const isLong = whole.length > 2 * KEPT_AT_EACH_END;
  const output = isLong ? `${whole.slice(0, KEPT_AT_EACH_END)}\n${whole.slice(-KEPT_AT_EACH_END)}` : whole;
  const round = { critic: critic.name, digest: digestOf(critic), attribution, ok, output };
  const body = { round, usage: { ...usage, costUsd: usage.costUsd || undefined } };
  try {
    const { status, reason, messages } = await apiClient(url, token).post(
      '/graph/critic-round',
      body,
      processResultSchema,
    );
    if (status === 'ignored') return;
    const verdict = status === 'refused' ? 'This round does not count' : `The round is recorded as ${reason}`;
    console.error([verdict, ...messages].join(': '));
  } catch (error) {
    console.error(`The round was not recorded: ${errorText(error)}`);
  }
}
