import { z } from 'zod';
import type { ChecksRequest } from '../../../libs/domain/lookup.ts';
import type { Origin } from '../../../libs/domain/work-item.ts';
import { repositorySchema, toRepositoryPlace } from '../payloads/objects.ts';
import { isFailure } from '../pulls/read-checks.ts';

const runSchema = z.object({ head_sha: z.string(), conclusion: z.string().nullish() });
const statusSchema = z.object({ sha: z.string(), state: z.string() });

/** A webhook only says where to look: by the time that it arrives, the head may have moved on. */
export function checksRequests(payload: Record<string, unknown>, origin: Origin): ChecksRequest[] {
  const pull = pullToInspect(payload, origin.event ?? '');
  return pull ? [{ repository: toRepositoryPlace(repositorySchema.parse(payload.repository)), pull, origin }] : [];
}

function pullToInspect(payload: Record<string, unknown>, name: string): ChecksRequest['pull'] | undefined {
  if (name === 'pull_request') return z.object({ number: z.number().int() }).parse(payload.pull_request);
  if (name === 'status') {
    const { sha, state } = statusSchema.parse(payload);
    return isFailure(state) ? { sha } : undefined;
  }
  // By commit, since a run's list of pull requests leaves out those from forks.
  const { head_sha: sha, conclusion } = runSchema.parse(payload[name]);
  return isFailure(conclusion) ? { sha } : undefined;
}
