// What people and the API can do to an issue. Each change returns the webhook that GitHub sends for it.
import { type Comment, type Issue, type IssueEvent, issueUrl, type Label, sameName, type World } from './model.ts';
import { commentJson, issueJson, labelJson } from './shapes/issue.ts';
import { repositoryJson } from './shapes/repository.ts';
import { userJson } from './shapes/user.ts';
import { type Delivery, newDelivery } from './webhooks.ts';

/** Who does something to which issue, and when. */
export interface Act {
  world: World;
  issue: Issue;
  by: string;
  at: string;
}

export function addComment(act: Act, body: string, via: Comment['via']): { comment: Comment; delivery: Delivery } {
  const { world, issue, by, at } = act;
  const comment: Comment = {
    ...world.newIdentity('IC'),
    issue,
    body,
    author: by,
    get url() {
      return `${issueUrl(issue)}#issuecomment-${this.id}`;
    },
    reactions: [],
    via,
    createdAt: at,
    updatedAt: at,
  };
  // Otherwise a failed assertion on one comment prints the whole repository.
  Object.defineProperty(comment, 'issue', { enumerable: false });
  issue.comments.push(comment);
  issue.repo.issueComments.set(comment.id, comment);
  return { comment, delivery: changed(act, 'issue_comment', 'created', { comment: commentJson(world, comment) }) };
}

export function editComment(act: Act, comment: Comment, body: string): Delivery {
  requireOnIssue(act, comment);
  const changes = { body: { from: comment.body } };
  comment.revisions = [
    { by: act.by, diff: body },
    ...(comment.revisions ?? [{ by: comment.author, diff: comment.body }]),
  ];
  comment.body = body;
  comment.updatedAt = act.at;
  act.issue.repo.issueComments.set(comment.id, comment);
  comment.lastEdit = { at: act.at, by: act.by };
  return changed(act, 'issue_comment', 'edited', { changes, comment: commentJson(act.world, comment) });
}

export function deleteComment(act: Act, comment: Comment): Delivery {
  requireOnIssue(act, comment);
  act.issue.comments.splice(act.issue.comments.indexOf(comment), 1);
  act.issue.repo.issueComments.delete(comment.id);
  return changed(act, 'issue_comment', 'deleted', { comment: commentJson(act.world, comment) });
}

export function addLabel(act: Act, name: string): Delivery {
  const label = labelNamed(act, name);
  if (!act.issue.labels.some(({ id }) => id === label.id)) act.issue.labels.push(label);
  logEvent(act, 'labeled', { label });
  return changed(act, 'issues', 'labeled', { label: labelJson(act.world, act.issue.repo, label) });
}

export function removeLabel(act: Act, name: string): Delivery {
  const label = labelNamed(act, name);
  act.issue.labels = act.issue.labels.filter((kept) => !sameName(kept.name, name));
  logEvent(act, 'unlabeled', { label });
  return changed(act, 'issues', 'unlabeled', { label: labelJson(act.world, act.issue.repo, label) });
}

export function assign(act: Act, assignee: string): Delivery {
  logEvent(act, 'assigned', { assignee });
  return changed(act, 'issues', 'assigned', { assignee: userJson(act.world, assignee) });
}

export function closeIssue(act: Act): Delivery {
  act.issue.closed = { at: act.at, by: act.by };
  act.issue.stateReason = 'completed';
  logEvent(act, 'closed');
  return changed(act, 'issues', 'closed');
}

export function reopenIssue(act: Act): Delivery {
  act.issue.closed = null;
  act.issue.stateReason = 'reopened';
  logEvent(act, 'reopened');
  return changed(act, 'issues', 'reopened');
}

export function editIssue(act: Act, { title, body }: { title?: string; body?: string }): Delivery {
  const { issue } = act;
  const changes: Record<string, { from: string }> = {};
  if (title !== undefined) {
    changes.title = { from: issue.title };
    logEvent(act, 'renamed', { rename: { from: issue.title, to: title } });
    issue.title = title;
  }
  if (body !== undefined) {
    changes.body = { from: issue.body ?? '' };
    const earlier = issue.revisions ?? [{ editedAt: issue.createdAt, diff: issue.body }];
    issue.revisions = [{ editedAt: act.at, diff: body }, ...earlier];
    issue.body = body;
    issue.lastEdit = { at: act.at, by: act.by };
  }
  return changed(act, 'issues', 'edited', { changes });
}

function requireOnIssue({ issue }: Act, comment: Comment): void {
  if (!issue.comments.includes(comment)) throw new Error(`comment ${comment.id} is not on ${issueUrl(issue)}`);
}

function labelNamed({ world, issue }: Act, name: string): Label {
  return { ...world.identityOf('LA', `${issue.repo.id} ${name}`), name };
}

function logEvent(
  act: Act,
  event: IssueEvent['event'],
  details: Pick<IssueEvent, 'label' | 'rename' | 'assignee'> = {},
): void {
  const { world, issue, by, at } = act;
  issue.repo.events.push({ ...world.newIdentity('IE'), issue, event, actor: by, createdAt: at, ...details });
}

/** The payload shows the issue as of `at`, so a backdated act reads like a webhook that came late. */
function changed({ world, issue, by, at }: Act, event: string, action: string, details: object = {}): Delivery {
  if (at > issue.updatedAt) issue.updatedAt = at;
  return newDelivery(event, {
    action,
    ...details,
    issue: { ...issueJson(world, issue), updated_at: at },
    repository: repositoryJson(world, issue.repo),
    sender: userJson(world, by),
  });
}
