import { appendFile, mkdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { errorText } from '../../../../libs/text/error-text.ts';
import { textOf } from '../directories.ts';
import { commitOf, GitError, linesOf, REJECTED_REF } from '../git.ts';
import type { Job } from '../job.ts';
import { BARE_CLONE, defaultBranchOf, type Mirror, mirrorFolderOf, refreshMirror } from '../mirror.ts';
import { sendLargeFiles } from './large-files.ts';
import type { Update, Verdict } from './packets.ts';
import { findWorkflowChange, showWorkflowChange } from './workflows.ts';

export interface Pusher {
  job: Job;
  mirror: Mirror;
  /** The one that it may push. */
  branch: string | undefined;
  /** The commit at which its checkout began. */
  start: string | undefined;
  /** A file with the objects that it has sent. */
  pack: string;
  scratch: string;
}

const refused = (reason: string, details?: string): Verdict => ({ outcome: 'refused', reason, details });
const MOVED = refused('the branch has moved on the remote; fetch first');

const WORKFLOW_ADVICE = {
  asked: 'One has been asked on the ticket. The answer comes as a message; if it is yes, push again then.',
  'cannot-show': 'This one cannot be shown whole on the ticket. Take any key out of it, or push it in smaller commits.',
  'nobody-to-ask': 'Take it out of your commits, and propose it in a comment.',
};

/** Judges one update, and sends it on with our login. */
export async function push(pusher: Pusher, { ref, from, to }: Update): Promise<Verdict> {
  const { job, mirror, branch } = pusher;
  if (!branch) return refused("a fork's pull request cannot be pushed to from here; suggest the change in a comment");
  if (ref !== `refs/heads/${branch}`)
    return refused(`this work item may push only the branch ${branch}: git push origin HEAD:refs/heads/${branch}`);
  const defaultBranch = (await defaultBranchOf(job, mirror)) ?? job.request.defaultBranch;
  if (branch === defaultBranch) return refused('the default branch cannot be pushed to from here');
  if (!to) return refused('a branch cannot be deleted from here');
  try {
    return await judgeAndSend(pusher, { branch, defaultBranch, from, to });
  } catch (error) {
    const said = error instanceof GitError ? error.said : '';
    const rejection = REJECTED_REF.exec(said)?.[1];
    if (rejection?.includes('stale info')) return MOVED;
    const details = linesOf(said).flatMap((line) => /^remote: ?(.*)/.exec(line)?.[1] ?? []);
    const reason = rejection?.replace(/^\[.*?\] \((.*)\)$/, 'the remote says: $1') ?? errorText(error);
    return refused(reason, details.join('\n'));
  }
}

async function judgeAndSend(
  { job, mirror, start, pack, scratch }: Pusher,
  { branch, defaultBranch, from, to }: { branch: string; defaultBranch?: string; from?: string; to: string },
): Promise<Verdict> {
  const { git, remote, request } = job;
  // The objects stay out of the mirror, which other work items read, until the remote has them.
  const repository = { gitDir: join(scratch, 'push.git') };
  await git.run(undefined, [...BARE_CLONE, '--shared', '--', mirror.gitDir, repository.gitDir]);
  await git.run(repository, ['index-pack', '--stdin', '--fix-thin', '--strict'], { input: pack });
  if ((await git.run(repository, ['cat-file', '-t', to])) !== 'commit') return refused('a branch must name a commit');

  const ledger = join(mirrorFolderOf(job), 'pushed', String(request.number));
  if (from) {
    if (!(await commitOf(git, mirror, from))) return MOVED;
    const kept = [to, ...(defaultBranch ? [`refs/heads/${defaultBranch}`] : [])];
    const dropped = linesOf(await git.run(repository, ['rev-list', from, '--ignore-missing', '--not', ...kept, '--']));
    const own = new Set(linesOf((await textOf(ledger)) ?? ''));
    const foreign = dropped.find((commit) => !own.has(commit))?.slice(0, 7);
    if (foreign)
      return refused(
        `it would overwrite ${foreign}, which this work item did not push; merge origin/${branch} instead`,
      );
  }
  const change = await findWorkflowChange(git, repository, { branch, from, to, start });
  const whole = change && (await showWorkflowChange(git, repository, { branch, from, to, start }));
  const verdict = whole ? ((await job.askForWorkflows?.(whole)) ?? 'nobody-to-ask') : 'allowed';
  if (verdict !== 'allowed') {
    const why = "CI workflows run with the repository's secrets, so a change to them needs a person.";
    return refused(`CI workflows may not be changed: ${change}`, `${why}\n${WORKFLOW_ADVICE[verdict]}`);
  }

  // Noted first: after a crash, the work item must still be able to rewrite what did arrive.
  await mkdir(dirname(ledger), { recursive: true });
  await appendFile(ledger, `${await git.run(repository, ['rev-list', to, '--not', '--branches', '--tags', '--'])}\n`);
  await git.run(repository, ['config', 'remote.origin.url', await git.run(mirror, ['config', 'remote.origin.url'])]);
  await sendLargeFiles(job, repository);
  const ref = `refs/heads/${branch}`;
  // The lease makes sure that the remote's branch is still the one that was judged.
  const options = [
    '--porcelain',
    '--no-follow-tags',
    '--recurse-submodules=no',
    `--force-with-lease=${ref}:${from ?? ''}`,
  ];
  await git.online(repository, ['push', ...options, 'origin', `${to}:${ref}`], remote);
  // The mirror is how we know that these commits are saved, once the branch is merged and gone.
  await refreshMirror({ ...job, askedAt: performance.now() }).catch(() => {});
  return { outcome: 'accepted' };
}
