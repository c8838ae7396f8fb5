import { z } from 'zod';
import type { Check, SeenPull } from '../code-host.ts';
import { GATE_CONTEXT } from '../code-host.ts';
import { ifAllowed } from '../errors.ts';
import { isPastReporting, notReported, obstacle } from '../obstacles.ts';
import { listQueueRuns } from './actions.ts';
import { workflowChecks } from './checks.ts';
import { type GitHubClient, REVALIDATED } from './client.ts';

const branchSchema = z.object({
  protection: z
    .object({ required_status_checks: z.object({ contexts: z.array(z.string()).nullish() }).nullish() })
    .nullish(),
});
const ruleSchema = z.object({
  parameters: z.object({ required_status_checks: z.array(z.object({ context: z.string() })).optional() }).nullish(),
});

/** What keeps a pull request from merging although every check on its head has passed. */
export async function readObstacles(client: GitHubClient, pull: SeenPull, passed: Check[]): Promise<Check[]> {
  const { item, base, hold } = pull;
  const lastWordAt = Math.max(0, ...passed.map(({ at }) => at));
  const obstacles: Check[] = [];
  if (base && hold === 'behind')
    obstacles.push(obstacle(pull, 'Out of date', base, 'Checks must pass on a branch that has all of this one in it.'));
  if (base && hold === 'blocked' && isPastReporting(pull, passed)) {
    for (const name of await readRequired(client, pull, base))
      if (name !== GATE_CONTEXT && !passed.some((check) => check.name === name))
        obstacles.push(notReported(pull, name));
  }
  // A queue takes only what has passed, so an earlier turn there was another commit's. It cancels runs as it reorders.
  for (const run of passed.length > 0 ? await listQueueRuns(client, item) : []) {
    if (run.created_at < lastWordAt || run.conclusion === 'success') continue;
    const failed = (await workflowChecks(client, item, run)).filter(
      ({ result, verdict }) => result === 'failed' && verdict !== 'Cancelled',
    );
    obstacles.push(...failed.map((check) => ({ ...check, name: `${check.name} (in the merge queue)` })));
  }
  return obstacles;
}

/** By branch protection and by rulesets. */
async function readRequired(client: GitHubClient, { item }: SeenPull, branch: string): Promise<Set<string>> {
  const parameters = { branch, ...REVALIDATED };
  const protectedBranch = await ifAllowed(client.one(item, '/branches/{branch}', branchSchema, parameters));
  const rules = (await ifAllowed(client.all(item, '/rules/branches/{branch}', ruleSchema, parameters))) ?? [];
  return new Set([
    ...(protectedBranch?.protection?.required_status_checks?.contexts ?? []),
    ...rules.flatMap((rule) => rule.parameters?.required_status_checks ?? []).map(({ context }) => context),
  ]);
}
