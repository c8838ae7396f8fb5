import { join } from 'node:path';
import { KEPT_BRANCHES } from '../../../libs/domain/checkout.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { checkSubmodules, fetchLargeFiles } from './contents.ts';
import { followRemote } from './create.ts';
import { commitOf, currentBranch, type Git, isAncestor, linesOf } from './git.ts';
import type { Job } from './job.ts';
import { type Mirror, neverOnRemote, refreshMirror } from './mirror.ts';
import { findStartingPoint, type StartingPoint } from './starting-point.ts';
import type { Problem } from './workspace.ts';

/** Takes a checkout that an earlier session left to where a new one would start. It drops no work, and never throws. */
export async function catchUp(job: Job, path: string, ownBranch: string | undefined): Promise<Problem[]> {
  const problems: Problem[] = [];
  try {
    const mirror = await refreshMirror(job);
    if (mirror.problem) problems.push({ gap: 'stale', error: mirror.problem });
    const start = await findStartingPoint(job, mirror, ownBranch);
    if (!start.commit) return problems;
    const largeFiles = await fetchLargeFiles(job, mirror, start.commit);
    const reads = ['HEAD', 'config', 'refs', 'packed-refs'].map((part) => join(mirror.gitDir, part));
    const inside = job.gitIn(path, { ...largeFiles.grant, reads });
    const refspecs = ['+refs/heads/*:refs/remotes/origin/*', start.commit];
    // A branch that is gone may be in the way of a new one.
    await inside.run(path, ['fetch', '--quiet', '--prune', '--no-recurse-submodules', mirror.gitDir, ...refspecs]);

    const before = await commitOf(inside, path, 'HEAD');
    if (start.from !== 'default') await goToHead({ job, inside, path, mirror, problems }, start, start.commit);
    else if ((await currentBranch(inside, path)) === ownBranch) {
      // Where there is work, it goes on from where it is. Without any, the branch may move to another base.
      const hasWork = await inside.run(path, ['rev-list', '--max-count=1', 'HEAD', '--not', '--remotes']);
      await inside.ask(path, [...(hasWork ? ['merge', '--ff-only'] : ['reset', '--keep']), '--quiet', start.commit]);
    }
    if ((await commitOf(inside, path, 'HEAD')) !== before)
      problems.push(...largeFiles.problems, ...(await checkSubmodules(inside, path)));
  } catch (error) {
    problems.push({ gap: 'stale', error: errorText(error) });
  }
  return problems;
}

interface Move {
  job: Job;
  inside: Git;
  path: string;
  mirror: Mirror;
  problems: Problem[];
}

async function goToHead(move: Move, start: StartingPoint, head: string): Promise<void> {
  const { job, inside, path, mirror, problems } = move;
  const [current, here] = [await currentBranch(inside, path), await commitOf(inside, path, 'HEAD')];
  const local = start.branch ? await commitOf(inside, path, `refs/heads/${start.branch}`) : here;
  const beyond = async (tip: string): Promise<{ unpushed: number; withdrawn: number }> => {
    const all = linesOf(await inside.run(path, ['rev-list', tip, '--not', head, '--remotes']));
    const unpushed = (await neverOnRemote(job, mirror, all)).length;
    return { unpushed, withdrawn: all.length - unpushed };
  };
  // A commit that somebody has taken off the remote's branch must not come back with the next push.
  const isAhead = local && (await isAncestor(inside, path, head, local)) && (await beyond(local)).withdrawn === 0;
  const target = isAhead ? local : head;
  if (start.from === 'branch') await followRemote(inside, path, start);
  if (current === start.branch && here === target) return;

  // The commits that would be on no branch afterwards.
  for (const tip of new Set([start.branch ? local : undefined, current ? undefined : here])) {
    if (!tip || tip === target || (await beyond(tip)).unpushed === 0) continue;
    const name = `${KEPT_BRANCHES}${tip.slice(0, 7)}`;
    await inside.run(path, ['update-ref', `refs/heads/${name}`, tip]);
    problems.push({ gap: 'work-moved', error: `unpushed commits are on the branch ${name}` });
  }
  const how = start.branch ? ['--no-track', '-B', start.branch] : ['--detach'];
  const checkout = ['checkout', '--quiet', '--no-recurse-submodules', ...how, target];
  if ((await inside.ask(path, checkout)) !== undefined) return;
  await inside.run(path, ['stash', 'push', '--quiet', '--include-untracked']);
  problems.push({ gap: 'work-moved', error: 'uncommitted changes are in the stash' });
  await inside.run(path, checkout);
}
