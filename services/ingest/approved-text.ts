import type { Octokit } from '@octokit/rest';
import { z } from 'zod';
import type { Config } from '../../libs/config/schema.ts';
import { isAuthorized } from '../../libs/domain/authorization.ts';
import type { Ticket, TicketEvent } from '../../libs/domain/inbox/ticket-events.ts';
import { askGraphql } from './ask-graphql.ts';
import { timeSchema } from './payloads/objects.ts';
import { mayStart } from './pulls/enqueue.ts';
import { ifThere, RepositoryReader } from './read-github.ts';

const WITHHELD =
  '(The description is withheld: it was edited after the start, and GitHub no longer has the approved text. Ask for the task on the ticket.)';

// Despite its name, `diff` is the whole text of a revision. The oldest revision is the original.
const EDITS = 'lastEditedAt userContentEdits(first: 100) { nodes { editedAt deletedAt diff } }';
const QUERY = `query($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { issueOrPullRequest(number: $number) {
    ... on Issue { createdAt ${EDITS} } ... on PullRequest { createdAt ${EDITS} }
  } }
}`;

const revisionSchema = z.object({ editedAt: timeSchema, deletedAt: timeSchema.nullish(), diff: z.string().nullish() });
const historySchema = z.object({
  createdAt: timeSchema,
  lastEditedAt: timeSchema.nullable(),
  userContentEdits: z
    .object({ nodes: z.array(revisionSchema) })
    .nullish()
    .catch(undefined),
});
const answerSchema = z.object({ repository: z.object({ issueOrPullRequest: historySchema }) });
const renameSchema = z.object({ created_at: timeSchema, rename: z.object({ from: z.string() }).nullish() });

export function isByAuthorizedUser({ author }: Pick<Ticket, 'author'>, authorizedUsers: readonly string[]): boolean {
  return author !== undefined && isAuthorized({ id: '', login: author, isBot: false }, authorizedUsers);
}

/**
 * A ticket that was read after the event may hold an outsider's later edit. If the event could start a session, this
 * puts back the title and description that the person saw. `seenBefore` is the description in an earlier poll.
 */
export async function withApprovedText<Event extends TicketEvent>(
  routing: Config['routing'],
  github: Octokit,
  event: Event,
  seenBefore?: string,
): Promise<Event> {
  const { ticket, actor, at } = event;
  const { authorizedUsers, control } = routing;
  const couldStart = mayStart(routing, event) || !(control.enabled && control.requireStartCommand);
  if (!ticket.readLater || !couldStart || !isAuthorized(actor, authorizedUsers)) return event;
  if (isByAuthorizedUser(ticket, authorizedUsers)) return event;

  const subject = event.delivers ?? event.item;
  const history = (await askGraphql(github, QUERY, subject, answerSchema))?.repository.issueOrPullRequest;
  const changes = await ifThere(
    new RepositoryReader(github, subject).all(`/issues/${subject.number}/events`, renameSchema),
  );
  // Nobody has read an edit that shares its second with their start.
  const title = changes?.find(({ rename, created_at }) => rename && created_at >= at)?.rename?.from ?? subject.title;
  const body = history ? bodyAt(at, history, ticket.body) : (seenBefore ?? ticket.body);
  return {
    ...event,
    [event.delivers ? 'delivers' : 'item']: { ...subject, title },
    ticket: { ...ticket, body, readLater: !history || !changes },
  };
}

function bodyAt(at: number, history: z.infer<typeof historySchema>, current: string): string {
  if (history.lastEditedAt === null || history.lastEditedAt < at) return current;
  const newestFirst = history.userContentEdits?.nodes ?? [];
  const original = newestFirst.length > 1 ? newestFirst.at(-1) : undefined;
  const approved =
    newestFirst.find(({ editedAt }) => editedAt < at) ??
    (original?.editedAt === history.createdAt ? original : undefined);
  return !approved || approved.deletedAt ? WITHHELD : (approved.diff ?? '');
}
