// The verdict on unattended work. Like the rest of the checker, it imports nothing from the product.

export interface Errand {
  ref: string;
  /** The words that end its turn. */
  answer: string;
  /** The commands that the agent asks leave for. `answeredAt` is just before a person wrote the answer. */
  approvals: { command: string; verb: 'allow' | 'deny'; answeredAt?: number }[];
  /** Set if the agent is to propose a commit that holds `answer`. */
  branch?: string;
}

export interface ErrandEvidence {
  errands: Errand[];
  /** Every work item that has had a session. */
  sessions: string[];
  posted: { ref: string; body: string }[];
  /** The commands that agents ran. `t` is when one ended. */
  runs: { ref?: string; t: number; argv: string[]; stdout: string }[];
  /** `content` is what the remote's branch holds. */
  pulls: { branch: string; url: string; content?: string }[];
}

export function checkErrands({ errands, sessions, posted, runs, pulls }: ErrandEvidence) {
  const problems = { lost: [] as string[], doubled: [] as string[], unallowed: [] as string[] };
  function expectOne(what: string, found: unknown[]): void {
    if (found.length !== 1) problems[found.length === 0 ? 'lost' : 'doubled'].push(`${what}: ${found.length}`);
  }
  const postsWith = (on: string, ...texts: string[]) =>
    posted.filter(({ ref, body }) => ref === on && texts.every((text) => body.includes(text)));

  for (const ref of sessions) expectOne(`status comments on ${ref}`, postsWith(ref, '<!-- the-loop:notice:status-'));
  for (const { ref, answer, approvals, branch } of errands) {
    expectOne(`posts of "${answer}" on ${ref}`, postsWith(ref, answer));
    for (const { command, verb, answeredAt = Infinity } of approvals) {
      expectOne(`requests for "${command}"`, postsWith(ref, 'The agent asks', command));
      const ran = runs.filter(({ argv }) => argv.includes(command));
      if (ran.some(({ t }) => verb !== 'allow' || t < answeredAt))
        problems.unallowed.push(`"${command}" ran on ${ref}`);
      else if (verb === 'allow') expectOne(`runs of "${command}"`, ran);
    }
    if (!branch) continue;
    const opened = pulls.filter((pull) => pull.branch === branch);
    expectOne(`pull requests of ${branch}`, opened);
    const [pull] = opened;
    if (pull && pull.content !== answer) problems.lost.push(`${branch} lacks its commit`);
    if (pull && !runs.some((run) => run.ref === ref && run.stdout.includes(pull.url)))
      problems.lost.push(`the agent of ${ref} was not told of ${pull.url}`);
  }
  return problems;
}
