import type { Octokit } from '@octokit/rest';
import type { FoundTicket } from '../../../libs/domain/inbox/operator-events.ts';
import type { Ref } from '../../../libs/domain/work-item.ts';
import { issueSchema, repositorySchema, toTicket, toWorkItem } from '../payloads/objects.ts';

/** Turns a name into a work item, with the ids that identify it. */
export async function findTicket(github: Octokit, { owner, repo, number }: Ref): Promise<FoundTicket> {
  const repository = repositorySchema.parse((await github.repos.get({ owner, repo })).data);
  let issue = issueSchema.parse((await github.issues.get({ owner, repo, issue_number: number })).data);
  if (issue.pull_request)
    issue = issueSchema.parse((await github.pulls.get({ owner, repo, pull_number: number })).data);
  return { item: toWorkItem(repository, issue), ticket: toTicket(issue) };
}
