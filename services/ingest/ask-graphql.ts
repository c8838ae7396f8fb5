import type { Octokit } from '@octokit/rest';
import { z } from 'zod';
import type { Ref } from '../../libs/domain/work-item.ts';
import { classifyFailure } from '../../libs/platform/github/classify-failure.ts';
import { statusOf } from './read-github.ts';

/** Asks about one issue or pull request. Undefined from a server that has no GraphQL, or does not know the fields. */
export async function askGraphql<Answer>(
  github: Octokit,
  query: string,
  { owner, repo, number }: Ref,
  schema: z.ZodType<Answer>,
): Promise<Answer | undefined> {
  const answer = await github.graphql(query, { owner, repo, number }).catch((thrown: unknown) => {
    // GraphQL answers 200 with errors, and with whatever data it could read.
    const partial = z.object({ errors: z.array(z.unknown()), data: z.unknown().optional() }).safeParse(thrown);
    if (partial.success) return partial.data.data;
    if (statusOf(thrown) === 501 || classifyFailure(thrown, Date.now()).kind === 'permanent') return undefined;
    throw thrown;
  });
  return schema.safeParse(answer).data;
}
