import type { FoundTicket } from '../../../libs/domain/inbox/ticket-events.ts';
import { type Ref, repositoryKey, repositoryOf, type WorkItem } from '../../../libs/domain/work-item.ts';
import type { Store } from '../../../libs/store/store.ts';

const IN_BRANCH = /(?:^|[/_-])(?:issues?|gh)[/_-]?([1-9]\d{0,8})(?=$|[/_-])|(?:^|\/)([1-9]\d{0,8})-(?!\d)/i;
const NAME = String.raw`([\w.-]{1,100})/([\w.-]{1,100})`;
// A site may be on a sub-path.
const CLOSING = new RegExp(
  String.raw`\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+(?:#|GH-|${NAME}#|https?://([\w.:-]{1,255})(?:/[\w.-]{1,100}){0,4}/${NAME}/issues/)([1-9]\d{0,8})\b`,
  'gi',
);
/** Anyone can write a pull request's description, and each hint may cost a request. */
const MOST_HINTS = 10;

/** The issues that a pull request may deliver: that of the agent whose branch it is, then those that it names. */
export async function issueHints(store: Store, pull: FoundTicket): Promise<Ref[]> {
  return pull.item.kind === 'pull' ? [...(await branchOwners(store, pull.item)), ...namedIssues(pull)] : [];
}

/** A fork's branch of the same name is a stranger's, and the default branch is everyone's. */
async function branchOwners({ records, sessions }: Store, { head, code }: WorkItem): Promise<Ref[]> {
  if (!head || head.fromFork || head.branch === code.defaultBranch) return [];
  const neighbours = (await records.ids('open')).filter((id) => repositoryOf(id) === repositoryKey(code));
  const owners = [...(await sessions.getMany(neighbours))].flatMap(
    ([
      id,
      {
        home: { checkout },
      },
    ]) => (checkout?.ownBranch === head.branch || checkout?.pushed?.includes(head.branch) ? id : []),
  );
  return [...(await records.getMany(owners)).values()].map(({ item }) => item);
}

/** By its branch, its description and its title. They may not exist. */
function namedIssues({ item: pull, ticket: { body } }: FoundTicket): Ref[] {
  const { provider, host, owner, repo } = pull;
  const [, named, leading] = IN_BRANCH.exec(pull.head?.branch ?? '') ?? [];
  const hints = (named ?? leading) ? [{ provider, host, owner, repo, number: Number(named ?? leading) }] : [];
  // Templates show an example in a comment.
  const visible = `${body.replace(/<!--[\s\S]*?(?:-->|$)/g, ' ')}\n\n${pull.title}`;
  for (const [, shortOwner, shortRepo, urlHost, urlOwner, urlRepo, number] of visible.matchAll(CLOSING)) {
    const name = { owner: shortOwner ?? urlOwner ?? owner, repo: shortRepo ?? urlRepo ?? repo };
    const isName = !/^\.+$/.test(name.owner) && !/^\.+$/.test(name.repo);
    if (isName && (urlHost ?? host).toLowerCase().replace(/^www\./, '') === host.replace(/^www\./, ''))
      hints.push({ provider, host, ...name, number: Number(number) });
  }
  return hints.slice(0, MOST_HINTS);
}
