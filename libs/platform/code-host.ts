import type { CommentEvent, FailedCheck } from '../domain/inbox/ticket-events.ts';
import type { CommitStatus } from '../domain/process/status.ts';
import type { Code, Place, Ref, Repository } from '../domain/work-item.ts';
import type { Remark, SeenTicket } from './tracker.ts';

export interface GitAccess {
  /** The only host, with its port if it has one, that the token may be sent to. */
  tokenHost: string;
  /** The private CA of that host's certificate. */
  caFile?: string;
  /** A token that is good now, and for as long as a clone takes. */
  token(code: Pick<Code, 'owner' | 'repo'>): Promise<string | undefined>;
  /** Where the remote keeps a pull request's head. */
  pullRef(number: number): string;
  /** Prints the login of the platform's own command line on that machine. It asks no server. */
  localLoginCommand?(host: string): [string, ...string[]];
}

export interface SeenPull extends SeenTicket {
  sha?: string;
  /** `pending` while the code host works it out. */
  merge: 'clean' | 'conflict' | 'pending' | 'unknown';
  /** The branch that it would be merged into. */
  base?: string;
  /** That branch's rules stop the merge: it lacks the branch's latest commits, or something else that they require. */
  hold?: 'behind' | 'blocked';
}

/** A check run, a commit status, or something else in CI that can stop a merge. */
export interface Check extends FailedCheck {
  result: 'pending' | 'failed' | 'passed';
  /** When it ended, or since when it has been pending. */
  at: number;
  /** The end of the step that failed. */
  readLog?(lines: number): Promise<string>;
}

/** The name under which branch protection can require the process. */
export const GATE_CONTEXT = 'the-loop/gate';

export interface PullRequests {
  read(pull: Place): Promise<SeenPull>;
  listOpen(code: Code): Promise<SeenPull[]>;
  /** The issues that a merge will close, where more than the description can say so. */
  readClosingIssues?(pull: Ref): Promise<Ref[]>;
  /** The submitted reviews, each with its `commit`, without their inline comments. One may be `dismissed`. */
  listReviews(pull: Place): Promise<Remark[]>;
  /** Ids of the reviews that no person has dismissed, but the code host itself: for a push, or their author's next. */
  listLapsedReviews?(pull: Place): Promise<string[]>;
  listInlineComments(pull: Place): Promise<Remark[]>;
  /** The inline comments that are part of no review. For a code host that has such, and whose polls do not list them. */
  listReplies?(pull: Place): Promise<Remark[]>;
  /** What an event with `isVague` stands for: reviews, or an inline comment. None for a comment in the conversation. */
  identify?(event: CommentEvent): Promise<Remark[]>;
  /** A review's parts, the summary first unless the caller has it. Undefined while it is still a draft. */
  readReview(pull: Place, reviewId: string, hasSummary: boolean): Promise<Remark[] | undefined>;
  /** How its head stands now. What a later run has replaced is left out, and so is `GATE_CONTEXT`. */
  readChecks(pull: SeenPull): Promise<Check[]>;
}

export interface PullText {
  title: string;
  body: string;
  /** Absent: a new one is no draft, and an existing one stays as it is. */
  isDraft?: boolean;
}

/** What we write on pull requests. Nothing here merges, and nothing is repeated behind the caller's back. */
export interface Authoring {
  /** Those from this branch of the repository itself, open or closed, the newest first. */
  listOfBranch(code: Code, branch: string): Promise<SeenPull[]>;
  /** Throws if that branch has an open one already. */
  open(code: Code, proposal: PullText & { branch: string; base: string }): Promise<SeenPull>;
  update(pull: SeenPull, text: PullText): Promise<void>;
  /** In the thread of that inline comment. Undefined if the pull request has no such comment. */
  reply(pull: Place, commentId: string, body: string): Promise<Remark | undefined>;
}

/** Remotes, files, pull requests and checks. A failed request throws a `PlatformError`. */
export interface CodeHost {
  git: GitAccess;
  /** From the default branch. */
  readFile(repository: Repository, path: string): Promise<Uint8Array | 'absent' | 'not-a-small-file'>;
  pulls?: PullRequests;
  authoring?: Authoring;
  /** Under `GATE_CONTEXT`. It replaces the last one on that commit. */
  setStatus?(repository: Repository, sha: string, status: CommitStatus): Promise<void>;
}
