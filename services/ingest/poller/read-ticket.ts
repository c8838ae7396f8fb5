import { type Issue, issueSchema, type Repository, repositorySchema } from '../payloads/objects.ts';
import { ifThere, type RepositoryReader, statusOf } from '../read-github.ts';

/** `unreadable` may be no more than a token that has lost a permission. */
type Absence = 'deleted' | 'transferred' | 'unreadable';

export async function readTicket(
  reader: RepositoryReader,
  repository: Repository,
  number: number,
): Promise<Issue | Absence> {
  const answer = await ifThere(
    reader.one(`/issues/${number}`, issueSchema).catch((thrown: unknown) => {
      if (statusOf(thrown) === 410) return 'gone' as const;
      throw thrown;
    }),
  );
  if (!answer) return 'unreadable';
  if (answer !== 'gone' && isAt(answer, repository, number)) return answer;
  // A rename during this poll redirects too, and a repository that has just turned its issues off answers 410.
  const current = await reader.one('', repositorySchema);
  if (answer === 'gone') return current.has_issues ? 'deleted' : 'unreadable';
  return isAt(answer, current, number) ? answer : 'transferred';
}

/** A transferred issue redirects to its new home, where it is another work item. */
function isAt(issue: Issue, { owner, name }: Repository, number: number): boolean {
  const isHere = issue.repository_url?.toLowerCase().endsWith(`/${owner.login}/${name}`.toLowerCase()) ?? true;
  return isHere && issue.number === number;
}
