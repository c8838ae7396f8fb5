import type { ByUpdate } from './by-update.ts';

/** The login that the stand-in's token belongs to, and that acts unless told otherwise. */
export const TOKEN_USER = 'maintainer';

export const ACTIONS = 'github-actions';

/** It signs its inline comments as `Copilot`. */
export const COPILOT = 'copilot-pull-request-reviewer[bot]';

export type Time = Date | string | number;

export interface Identity {
  id: number;
  nodeId: string;
}

export interface Label extends Identity {
  name: string;
}

export interface LastEdit {
  at: string;
  by: string;
}

export interface Comment extends Identity {
  lastEdit?: LastEdit;
  /** Newest first, ending in the original. None until it is edited. */
  revisions?: { by: string; diff: string }[];
  issue: Issue;
  body: string;
  author: string;
  readonly url: string;
  reactions: string[];
  via: 'web' | 'api';
  createdAt: string;
  updatedAt: string;
}

export interface Issue extends Identity {
  repo: Repo;
  number: number;
  title: string;
  body: string | null;
  author: string;
  labels: Label[];
  comments: Comment[];
  reactions: string[];
  stateReason: 'completed' | 'reopened' | null;
  createdAt: string;
  updatedAt: string;
  closed: { at: string; by: string } | null;
  pull?: Pull;
  /** Of the body. */
  lastEdit?: LastEdit;
  /** The body's revisions, newest first. None until it is edited. */
  revisions?: { editedAt: string; deletedAt?: string; diff: string | null }[];
}

export interface IssueEvent extends Identity {
  issue: Issue;
  event: 'labeled' | 'unlabeled' | 'closed' | 'merged' | 'reopened' | 'renamed' | 'review_dismissed' | 'assigned';
  assignee?: string;
  actor: string;
  createdAt: string;
  label?: Label;
  rename?: { from: string; to: string };
  dismissed_review?: { state: string; review_id: number; dismissal_message: null; dismissal_commit_id?: string };
}

export const ROLES = ['read', 'triage', 'write', 'maintain', 'admin'] as const;
type Role = (typeof ROLES)[number];

export interface Repo extends Identity {
  fullName: string;
  cloneUrl: string | undefined;
  defaultBranch: string;
  createdAt: string;
  issues: Map<number, Issue>;
  issueComments: ByUpdate<Comment>;
  reviewComments: Map<number, Comment>;
  /** Oldest first. */
  events: IssueEvent[];
  /** By the number that each had here. */
  transferred: Map<number, Issue>;
  /** What tests hold of it. */
  // biome-ignore lint/suspicious/noExplicitAny: its type would make a cycle
  handle?: any;
  /** By login. The token's user is an admin unless named here. */
  collaborators: Record<string, Role>;
  /** The checks that a merge requires. */
  required: { byProtection: string[]; byRuleset: string[] };
}

export class World {
  /** The API's address, known once the server listens. */
  url = '';
  /** Paths below a repository that the token has no permission for. */
  readonly denied = new Set<RegExp>();
  /** By lower-case name. A renamed repository stays under its former names too. */
  readonly repos = new Map<string, Repo>();
  /** Attached files, by their path on the site. */
  readonly uploads = new Map<string, { content: string | Buffer; needsClassicToken: boolean }>();
  /** The members' logins, by `org/slug`. */
  readonly teams = new Map<string, string[]>();
  readonly #named = new Map<string, Identity>();
  // GitHub's ids no longer fit in 32 bits.
  #lastId = 5_000_000_000;

  /** `kind` is the prefix of GitHub's node ids, such as `IC` for an issue comment. */
  newIdentity(kind: string): Identity {
    const id = ++this.#lastId;
    return { id, nodeId: `${kind}_kw${Buffer.from(String(id)).toString('base64url')}` };
  }

  /** The same name, in any letter case, always has the same identity. */
  identityOf(kind: string, name: string): Identity {
    const key = `${kind} ${name.toLowerCase()}`;
    const identity = this.#named.get(key) ?? this.newIdentity(kind);
    this.#named.set(key, identity);
    return identity;
  }
}

/** GitHub's timestamps have whole seconds. */
export function timestamp(at: Time = Date.now()): string {
  return new Date(at).toISOString().replace(/\.\d+Z$/, 'Z');
}

export function sameName(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

export function issueUrl(issue: Issue): string {
  return `https://github.com/${issue.repo.fullName}/${issue.pull ? 'pull' : 'issues'}/${issue.number}`;
}

/** An inline comment. Lines count in the commit that it was written on. */
export interface Inline {
  path: string;
  /** Absent for the whole file. */
  line?: number;
  startLine?: number;
  side?: 'LEFT' | 'RIGHT';
  startSide?: 'LEFT' | 'RIGHT';
  body: string;
  /** The id of its thread's first comment. */
  replyTo?: number;
  /** A push has changed its lines. */
  isOutdated?: boolean;
  editedAt?: string;
  /** Absent: its author. */
  editedBy?: string;
}

export interface Review extends Identity {
  state: string;
  body: string;
  author: string;
  at: string;
  sha: string;
  inline: (Identity & { said: Inline; reactions: string[] })[];
}

export interface CheckRun extends Identity {
  name: string;
  conclusion: string | null;
  at: string;
  log?: string | (() => Iterable<string | Buffer>);
  steps?: { name: string; conclusion: string; from: string; to: string }[];
}

/** A check suite. One of Actions is also a workflow run, and its checks are jobs. */
export interface Suite extends Identity {
  app: string;
  runId: number;
  workflow: string;
  event: string;
  attempt: number;
  branch: string;
  sha: string;
  conclusion: string | null;
  at: string;
  checks: CheckRun[];
}

export interface Pull {
  branch: string;
  sha: string;
  /** Absent: the default branch. */
  base?: string;
  draft?: boolean;
  closes: string[];
  /** Null while GitHub works it out. */
  mergeable: boolean | null;
  /** What the base branch's rules say of a merge. */
  hold?: 'behind' | 'blocked';
  merged?: boolean;
  reviews: Review[];
  suites: Suite[];
  statuses: (Identity & { context: string; state: string; sha: string; at: string; description?: string })[];
  fromFork: boolean;
}
