import { z } from 'zod';
import type { Ref } from '../../domain/work-item.ts';
import { ifThere, PlatformError, statusOf } from '../errors.ts';
import { readReply } from '../http.ts';
import type { GitHubClient } from './client.ts';
import { homeOf, issueSchema } from './objects.ts';
import { github } from './platform.ts';

const errorSchema = z.object({
  message: z.string().default('no reason given'),
  type: z.string().optional(),
  path: z.array(z.union([z.string(), z.number()])).nullish(),
  extensions: z.object({ code: z.string().optional() }).nullish(),
});
type GraphqlError = z.infer<typeof errorSchema>;
/** GraphQL answers 200 with errors, and with whatever data it could read. */
const failedSchema = z.object({ errors: z.array(errorSchema).min(1), data: z.unknown().optional() });

const NO_SUCH_ENDPOINT = [404, 410, 501];

/**
 * Asks about one issue or pull request. Undefined only when there is certainly no answer to be had: the ticket is gone,
 * we have no credentials, or the server has no GraphQL or not these fields. Anything else is worth asking again.
 */
export async function askGraphql<Value>(
  client: GitHubClient,
  query: string,
  ticket: Ref,
  schema: z.ZodType<Value>,
  variables: object = {},
): Promise<Value | undefined> {
  if (!client.hasCredentials()) return undefined;
  const { owner, repo, number } = ticket;
  try {
    return readReply(github.title, schema, await client.octokit.graphql(query, { owner, repo, number, ...variables }));
  } catch (thrown) {
    if (NO_SUCH_ENDPOINT.includes(statusOf(thrown) ?? 0)) return undefined;
    const failed = failedSchema.safeParse(thrown).data;
    if (!failed) throw thrown;
    const errors = failed.errors.filter((error) => !isHiddenEntry(error));
    if (errors.length === 0) return readReply(github.title, schema, failed.data);
    if (errors.every(({ extensions }) => extensions?.code === 'undefinedField')) return undefined;
    if (errors.every(({ type }) => type === 'NOT_FOUND') && (await isGone(client, ticket))) return undefined;
    const reasons = errors.map(({ message }) => message).join('; ');
    throw new PlatformError({ kind: 'transient', error: `GitHub's GraphQL failed: ${reasons.slice(0, 300)}` });
  }
}

/** Such as a linked issue in a repository that we may not see. The rest of its list is good. */
function isHiddenEntry({ type, path }: GraphqlError): boolean {
  return (type === 'FORBIDDEN' || type === 'NOT_FOUND') && (path ?? []).some((step) => typeof step === 'number');
}

/** GraphQL may not know yet of what was just opened. */
async function isGone(client: GitHubClient, ticket: Ref): Promise<boolean> {
  const issue = await ifThere(client.one(ticket, `/issues/${ticket.number}`, issueSchema));
  return !issue || homeOf(issue, ticket) !== undefined;
}
