import type { Code } from '../domain/work-item.ts';

export interface GitAccess {
  /** The only host, with its port if it has one, that the token may be sent to. */
  tokenHost: string;
  /** A token that is good now, and for as long as a clone takes. */
  token(code: Pick<Code, 'owner' | 'repo'>): Promise<string | undefined>;
  /** Where the remote keeps a pull request's head. */
  pullRef(number: number): string;
}

export interface CodeHost {
  git: GitAccess;
}
