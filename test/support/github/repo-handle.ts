import { ByUpdate } from './by-update.ts';
import { addLabel } from './changes.ts';
import { type IssueHandle, issueHandle } from './issue-handle.ts';
import { type Comment, type Issue, type Repo, type Time, TOKEN_USER, timestamp, type World } from './model.ts';
import { type PullOptions, pullHandle } from './pull-handle.ts';
import type { Webhooks } from './webhooks.ts';

export interface RepoOptions {
  cloneUrl?: string;
  defaultBranch?: string;
}

interface IssueOptions {
  title?: string;
  body?: string | null;
  labels?: string[];
  by?: string;
  number?: number;
  at?: Time;
}

/** Sets the scene: nothing here sends a webhook. */
export function createRepo(world: World, webhooks: Webhooks, fullName: string, options: RepoOptions = {}) {
  const repo: Repo = {
    ...world.newIdentity('R'),
    fullName,
    cloneUrl: options.cloneUrl,
    defaultBranch: options.defaultBranch ?? 'trunk',
    createdAt: timestamp(),
    issues: new Map(),
    issueComments: new ByUpdate(),
    reviewComments: new Map(),
    events: [],
    transferred: new Map(),
    collaborators: {},
    required: { byProtection: [], byRuleset: [] },
  };
  let lastNumber = 0;

  function takeName(name: string): void {
    if (!/^[\w.-]+\/[\w.-]+$/.test(name)) throw new Error(`a repository is named owner/name, not ${name}`);
    const holder = world.repos.get(name.toLowerCase());
    if (holder && holder !== repo && holder.fullName.toLowerCase() === name.toLowerCase()) {
      throw new Error(`the repository ${name} exists already`);
    }
    repo.fullName = name;
    world.repos.set(name.toLowerCase(), repo);
  }

  function issueNumbered(number: number): Issue {
    const issue = repo.issues.get(number);
    if (!issue) throw new Error(`${repo.fullName}#${number} does not exist`);
    return issue;
  }

  takeName(fullName);
  const pulls: ReturnType<typeof pullHandle>[] = [];
  const handle = {
    /** Whoever opened them. */
    pulls,
    id: repo.id,
    nodeId: repo.nodeId,
    events: repo.events,
    get fullName(): string {
      return repo.fullName;
    },
    rename: takeName,
    required: repo.required,
    collaborators: repo.collaborators,

    /** Its old address redirects, and its events stay listed here. */
    transferIssue(number: number, to: string, newNumber: number): void {
      const [issue, target] = [issueNumbered(number), world.repos.get(to.toLowerCase()) as Repo];
      repo.issues.delete(number);
      repo.transferred.set(number, issue);
      target.issues.set(newNumber, Object.assign(issue, { repo: target, number: newNumber }));
      for (const comment of issue.comments) {
        repo.issueComments.delete(comment.id);
        target.issueComments.set(comment.id, comment);
      }
    },

    openIssue(options: IssueOptions = {}): IssueHandle {
      const { number = lastNumber + 1, by = TOKEN_USER, labels = [] } = options;
      const { title = `Issue ${number}`, body = 'Something needs doing.' } = options;
      if (repo.issues.has(number)) throw new Error(`${repo.fullName}#${number} exists already`);
      lastNumber = Math.max(lastNumber, number);
      const at = timestamp(options.at);
      const issue: Issue = {
        ...world.newIdentity('I'),
        repo,
        number,
        title,
        body,
        author: by,
        labels: [],
        comments: [],
        reactions: [],
        stateReason: null,
        createdAt: at,
        updatedAt: at,
        closed: null,
      };
      repo.issues.set(number, issue);
      // An outsider may open an issue, but cannot label it.
      for (const name of labels) addLabel({ world, issue, by: TOKEN_USER, at }, name);
      return issueHandle(world, webhooks, issue);
    },

    openPull(options: IssueOptions & PullOptions = {}): ReturnType<typeof pullHandle> {
      pulls.push(pullHandle(world, webhooks, issueNumbered(this.openIssue(options).number), options));
      return pulls.at(-1);
    },

    /** An inline review comment that the API can react to. */
    addReviewComment(number: number, body: string, { by = TOKEN_USER } = {}): Comment {
      const at = timestamp();
      const comment: Comment = {
        ...world.newIdentity('PRRC'),
        issue: issueNumbered(number),
        body,
        author: by,
        get url() {
          return `https://github.com/${repo.fullName}/pull/${number}#discussion_r${this.id}`;
        },
        reactions: [],
        via: 'web',
        createdAt: at,
        updatedAt: at,
      };
      repo.reviewComments.set(comment.id, comment);
      return comment;
    },
  };
  Object.defineProperty(repo, 'handle', { value: handle });
  return handle;
}
