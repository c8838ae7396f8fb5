import type { Ref } from '../../libs/domain/work-item.ts';

// What the contract needs of a platform's test server: a way to act on it as people do, without the code under test.

interface By {
  /** `maintainer` unless given. Both they and `outsider` exist, and only `maintainer` may write. */
  by?: string;
}

export interface Ticket {
  number: number;
  url: string;
  comment(body: string, options?: By): Promise<unknown>;
  editLastComment(body: string): Promise<unknown>;
  /** Writes a comment that has this file. */
  attach(name: string, content: string): Promise<unknown>;
  label(name: string): Promise<unknown>;
  unlabel(name: string): Promise<unknown>;
  edit(fields: { title: string }): Promise<unknown>;
  close(): Promise<unknown>;
  delete(): Promise<unknown>;
  /** The names of those on the ticket and on its comments. */
  allReactions(): Promise<string[]>;
}

export interface Pull extends Ticket {
  review(
    state: 'APPROVED' | 'CHANGES_REQUESTED' | 'COMMENTED',
    body: string,
    inline?: { path: string; line: number; body: string }[],
  ): Promise<unknown>;
  /** In the thread of the first inline comment of what `review` gave. */
  replyTo(review: unknown, body: string): Promise<unknown>;
  dismiss(review: unknown): Promise<unknown>;
  status(context: string, state: 'pending' | 'success' | 'failure'): Promise<unknown>;
  /** The state of each commit status on its head, by context. */
  states(): Promise<Record<string, string>>;
  isDraft(): Promise<boolean>;
  makeConflict(): Promise<unknown>;
  merge(): Promise<unknown>;
}

/** A private repository that the token may write to. Its default branch is `trunk`, and it has the label `bug`. */
export interface Repository {
  name: Omit<Ref, 'number'>;
  openIssue(options?: By & { title?: string; body?: string }): Promise<Ticket>;
  /** It adds `work.txt`, of three lines, on the branch `work`. */
  openPull(options?: { fromFork?: boolean }): Promise<Pull>;
  /** A branch with one new commit. */
  pushBranch(branch: string): Promise<unknown>;
  /** For a pull request that the code under test has opened. */
  pull(number: number): Promise<Pull>;
  rename(repo: string): Promise<unknown>;
  sendWebhooksTo(url: string, secret: string): Promise<unknown>;
}

export interface Site {
  /** The config and the variables with which the-loop reaches it. */
  config: object;
  env: Record<string, string>;
  createRepository(files: Record<string, string>): Promise<Repository>;
}
