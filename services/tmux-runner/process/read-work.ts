import { posix } from 'node:path';
import { isBranchName } from '../../../libs/config/field-types.ts';
import type { GateReport, Said } from '../../../libs/domain/process/requests.ts';
import type { Walked } from '../../../libs/domain/process/state.ts';
import type { Digests, Head, OpenPull, Pushed } from '../../../libs/domain/process/work.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import type { Lasting } from '../../../libs/domain/session-state.ts';
import { placeOf, repositoryKey, workItemId } from '../../../libs/domain/work-item.ts';
import { describeContent, isBookkeeping, SPEC_FILES } from '../../../libs/process/content.ts';
import { subjectOf } from '../../../libs/process/engine/standing.ts';
import { evaluateGate, type SpecFolder } from '../../../libs/process/gate/evaluate.ts';
import { diffOf, filesChanged, type Reader, specFolderAt } from '../checkout/commits.ts';
import { commitOf, createGit, currentBranch, type Git, isAncestor } from '../checkout/git.ts';
import { defaultBranchOf, fetchPull, refreshMirror } from '../checkout/mirror.ts';
import { gitGrant, ownerOf } from '../checkout/of-session.ts';
import { ownBranchOf } from '../checkout/starting-point.ts';
import { machineIn, type Whose } from '../session/confine.ts';

const GIT_TIMEOUT_MS = 10_000;
const LISTED_FILES = 30;
const LONGEST_PATCH = 4000;

/** A work item that walks the process, as its runner knows it. */
export interface Walker {
  whose: Whose;
  record: WorkItemRecord;
  walked: Walked;
  home: Lasting['home'];
}

export interface Work {
  pushed: Pushed;
  /** The first head's, if that is in the work item's own repository. */
  spec: SpecFolder | undefined;
  reader: Reader;
  /** What the commit of a review holds. */
  reviewed: Digests | undefined;
}

/** A branch of some repository, before it has been read. */
interface Tip extends Pick<Head, 'commit' | 'branch' | 'page' | 'pull' | 'checks'> {
  reader: Reader;
  base: string | undefined;
  isForeign: boolean;
}

const folderOf = ({ policy, state }: Walked): string => posix.join(policy.specDir, state.id);

/** The work as the remote has it now. Throws if that cannot be told. */
export async function readWork(walker: Walker, answer?: Said): Promise<Work> {
  const reader = await openReader(walker);
  const ofPulls: Tip[] = [];
  for (const pull of walker.walked.pulls ?? []) ofPulls.push(await tipOfPull(walker, reader, pull));
  const own = await ownTip(walker, reader);
  const isOwn = ({ isForeign, branch }: Tip): boolean => !isForeign && branch === own?.branch;
  const tips = [
    ...(own && !ofPulls.some(isOwn) ? [own] : []),
    ...ofPulls.filter(isOwn),
    ...ofPulls.filter((tip) => !isOwn(tip)),
  ];
  const read = await Promise.all(tips.map((tip) => readHead(walker.walked, tip)));

  const [first] = read;
  const spec = tips[0]?.isForeign ? undefined : first?.spec;
  const tiers = read.flatMap((each) => evaluateGate(each.spec, [], []).declaredTier ?? []);
  const since = first && spec ? await readSince(walker.walked, reader, first.head) : {};
  const pushed = {
    heads: read.map(({ head }) => head),
    declaredTier: tiers.length > 0 ? Math.max(...tiers) : undefined,
    since,
  };

  const reviewedOn = tips.find(
    ({ pull }) => pull && answer?.source && workItemId(pull) === workItemId(answer.source.place),
  );
  const commit = reviewedOn && (await known(reviewedOn.reader, answer?.commit));
  const reviewed = commit ? (await readHead(walker.walked, { ...reviewedOn, commit })).head.digests : undefined;
  return { pushed, spec, reader, reviewed };
}

async function openReader({ whose, record, home }: Walker, pull?: OpenPull): Promise<Reader> {
  const job = await whose.runner.checkouts.jobFor(await ownerOf(whose, pull?.item ?? record.item, pull ? {} : home));
  const mirror = await refreshMirror(job);
  if (mirror.problem) throw new Error(`the repository cannot be fetched: ${mirror.problem}`);
  return { job, mirror };
}

async function known({ job, mirror }: Reader, commit: string | undefined): Promise<string | undefined> {
  return commit && /^[\da-f]{40,64}$/.test(commit) ? commitOf(job.git, mirror, commit) : undefined;
}

async function tipOf({ job, mirror }: Reader, branch: string | undefined): Promise<string | undefined> {
  return isBranchName(branch) ? commitOf(job.git, mirror, `refs/heads/${branch}`) : undefined;
}

async function tipOfPull(walker: Walker, own: Reader, pull: OpenPull): Promise<Tip> {
  const { item, sha, base, checks } = pull;
  const isForeign = repositoryKey(item.code) !== repositoryKey(walker.record.item.code);
  const reader = isForeign ? await openReader(walker, pull) : own;
  const { job, mirror } = reader;
  const branch = item.head?.fromFork === false ? item.head.branch : undefined;
  // The branch is newer than what the code host has said of it.
  const commit =
    (await tipOf(reader, branch)) ??
    (await known(reader, sha)) ??
    (await commitOf(
      job.git,
      mirror,
      await fetchPull({ ...job, request: { ...job.request, number: item.number } }, mirror),
    ));
  if (!commit) throw new Error(`the remote does not have the head of pull request ${item.number}`);
  const page = { provider: item.provider, url: item.url };
  return {
    reader,
    commit,
    branch: branch ?? '',
    base,
    isForeign,
    page,
    pull: placeOf(item),
    checks: commit === sha ? checks : undefined,
  };
}

/** An agent outside the sandbox names its own branch. */
async function ownTip(walker: Walker, reader: Reader): Promise<Tip | undefined> {
  const { whose, record, home, walked } = walker;
  const { job, mirror } = reader;
  const base = record.session?.baseBranch;
  const shared = [base, await defaultBranchOf(job, mirror)];
  const root = whose.settings.sandbox.enabled ? undefined : home.cwd;
  const current = root && (await currentBranch(await gitInCheckout(walker, root), root).catch(() => undefined));
  const lastSeen = walked.state.heads.find(({ pull }) => !pull)?.branch;
  for (const branch of [
    current,
    ownBranchOf(job.request, home.checkout?.ownBranch),
    lastSeen,
    ...(home.checkout?.pushed ?? []),
  ]) {
    const commit = shared.includes(branch) ? undefined : await tipOf(reader, branch);
    const page = { provider: record.item.provider, url: record.item.url };
    if (branch && commit) return { reader, commit, branch, base, isForeign: false, page };
  }
  return undefined;
}

async function readHead(
  walked: Walked,
  { reader, base, isForeign, ...tip }: Tip,
): Promise<{ head: Head; spec: SpecFolder }> {
  const { job, mirror } = reader;
  const target = (await tipOf(reader, base)) ?? 'HEAD';
  const common = await job.git.run(mirror, ['merge-base', target, tip.commit]);
  // Once it is merged it differs from its base in nothing, yet it is the change that it was.
  const earlier = walked.state.heads.find(({ commit }) => commit === tip.commit)?.mergeBase;
  const mergeBase = common === tip.commit ? (earlier ?? common) : common;
  // Another repository's folder of that name is another issue's.
  const spec = isForeign ? { path: '/', files: new Map() } : await specFolderAt(reader, tip.commit, folderOf(walked));
  const content = describeContent(await filesChanged(reader, mergeBase, tip.commit), spec, walked.policy);
  return { head: { ...tip, mergeBase, ...content }, spec };
}

async function readSince(walked: Walked, reader: Reader, head: Head): Promise<Pushed['since']> {
  const { state, policy } = walked;
  const folder = folderOf(walked);
  const since: Pushed['since'] = {};
  for (const [gate, { answered, commit, digests }] of Object.entries(state.asked)) {
    const subject = subjectOf(gate, state, policy);
    if (digests?.includes(head.digests[subject] ?? '') && (answered ?? commit) === commit) continue;
    const from = await known(reader, answered ?? commit);
    if (!from) continue;
    const paths = (await filesChanged(reader, from, head.commit)).flatMap(({ path }) =>
      isBookkeeping(path, folder) ? [] : path,
    );
    const names = SPEC_FILES[subject]?.map((name) => `:(literal)${posix.join(folder, name)}`);
    const patch = names ? await diffOf(reader, [from, head.commit], names, { flags: ['--unified=1'] }) : '';
    since[gate] = {
      from,
      files:
        paths.length > LISTED_FILES
          ? [...paths.slice(0, LISTED_FILES), `and ${paths.length - LISTED_FILES} more`]
          : paths,
      patch:
        patch.replace(/^(diff --git|index|--- ).*\n/gm, '').slice(0, LONGEST_PATCH) +
        (patch.length > LONGEST_PATCH ? '\n[cut short]' : ''),
    };
  }
  return since;
}

async function gitInCheckout({ whose, record, home }: Walker, root: string): Promise<Git> {
  const machine = machineIn(whose, root, await gitGrant(whose, record.item, home));
  return createGit(machine, whose.settings.workspace.gitBinary, GIT_TIMEOUT_MS);
}

/** What the checkout has and the remote has not. Its agent could hide that, but only what is pushed is ever approved. */
export async function readUnpushed(
  walker: Walker,
  { reader, pushed }: Work,
  root: string,
): Promise<Pick<GateReport, 'uncommitted' | 'unpushed'>> {
  const git = await gitInCheckout(walker, root);
  const [commit, changed] = await Promise.all([
    commitOf(git, root, 'HEAD'),
    git.run(root, ['diff', '--name-only', '--no-renames', '-z', 'HEAD', '--']),
  ]);
  const uncommitted = changed.split('\0').filter((path) => path && !isBookkeeping(path, folderOf(walker.walked)));
  const local = await known(reader, commit);
  const holders = await Promise.all(
    pushed.heads.map((head) => local !== undefined && isAncestor(reader.job.git, reader.mirror, local, head.commit)),
  );
  const unpushed = holders.includes(true)
    ? undefined
    : 'the remote does not have your work; commit it, and push it to a branch of its own';
  return { uncommitted: uncommitted.slice(0, LISTED_FILES), unpushed };
}
