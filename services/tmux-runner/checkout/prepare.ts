import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Checkout } from '../../../libs/domain/checkout.ts';
import { AgentFolder } from '../../../libs/sandbox/agent-files.ts';
import { type FoundRecord, furnish, recordOf } from './adopt.ts';
import { catchUp } from './catch-up.ts';
import { convertWorktree, findWorktree } from './convert.ts';
import { configure, createCheckout } from './create.ts';
import { entriesOf, exists } from './directories.ts';
import { currentBranch, namesOrigin } from './git.ts';
import { type Job, runOperatorCommands } from './job.ts';
import { mirrorFolderOf } from './mirror.ts';
import { assertNoSymlinks, type Place, placeFor, withinLayout } from './request.ts';
import { setAside } from './set-aside.ts';
import {
  clearUnfinished,
  digest,
  isUnfinished,
  markUnfinished,
  type Problem,
  readRecord,
  withLock,
  writeRecord,
} from './workspace.ts';

const CONFIG_BYTES = 65_536;

export interface Ready {
  outcome: 'created' | 'reused';
  checkout: Checkout;
  problems: Problem[];
}

/** No agent may be running in the checkout. */
export async function prepareCheckout(job: Job): Promise<Ready> {
  const { workspace, request } = job;
  const place = await placeOf(job);
  const { path } = place;

  return withLock(workspace, path, async () => {
    await assertNoSymlinks(workspace, path);
    const worktree = await findWorktree(job, path);
    if (worktree) await convertWorktree(job, worktree);
    const { state, branch: branchFound } = await inspect(job, path);
    const { isNew, ...record } = state === 'missing' ? await create(job, place) : await reuse(job, path);
    if (state !== 'ready') {
      const [error] = await runOperatorCommands(job, 'setup', path);
      if (error) throw new Error(error);
      await clearUnfinished(workspace, path);
    }
    const { problems, branch: ownBranch } = record;
    if (problems.length > 0) await writeRecord(workspace, path, { ...record, problems: [] });

    const isAsMade = state === 'missing' && job.settings.setup.length === 0;
    const isAsFound = state === 'ready' && !isNew && !request.isNewSession;
    const branch = isAsMade ? ownBranch : isAsFound ? branchFound : await currentBranch(job.gitIn(path), path);
    const mirror = (state !== 'missing' && request.existing?.mirror) || mirrorFolderOf(job);
    const gaps = [...new Set(problems.map(({ gap }) => gap))];
    const checkout = { ...place, mainClone: path, mirror, branch, ownBranch, ...(gaps.length > 0 && { gaps }) };
    return { outcome: state === 'ready' ? 'reused' : 'created', checkout, problems };
  });
}

/** Agents find their conversations by directory, so a work item keeps its path whenever it can. */
async function placeOf({ workspace, request, settings }: Job): Promise<Place> {
  const { existing, repoId } = request;
  if (existing) {
    const { path, strategy } = existing;
    const former = (await entriesOf(path)).length > 0 ? { path, strategy } : withinLayout(workspace, path);
    if (former) return former;
  }
  const byName = placeFor(workspace.root, settings.strategy, request);
  const byId = placeFor(workspace.root, settings.strategy, request, `+${digest(repoId)}`);
  const holder = (await readRecord(workspace, byName.path))?.repoId ?? repoId;
  return holder !== repoId || (await exists(byId.path)) ? byId : byName;
}

async function inspect(
  job: Job,
  path: string,
): Promise<{ state: 'missing' | 'needs-setup' | 'ready'; branch?: string }> {
  if ((await entriesOf(path)).length === 0) return { state: 'missing' };
  const unfinished = await isUnfinished(job.workspace, path);
  const inside = job.gitIn(path);
  const branch = await currentBranch(inside, path);
  const isReadable = branch ?? (await inside.ask(path, ['rev-parse', '--git-dir']));
  if (!isReadable) {
    // A sandbox that fails to start answers no as well.
    await inside.run(undefined, ['version']);
    if (job.request.existing?.path !== path || unfinished) return { state: 'missing' };
    throw new Error(`git cannot read the checkout ${path}: repair it, or move it away to get a new one`);
  }
  if (!unfinished) return { state: 'ready', branch };
  // An earlier release wrote the files in place, and the index last.
  const isWhole = (await readRecord(job.workspace, path)) || (await exists(join(path, '.git', 'index')));
  return { state: isWhole ? 'needs-setup' : 'missing' };
}

async function create(job: Job, place: Place): Promise<FoundRecord> {
  const { workspace, request } = job;
  const unsaved = ['it was in the way of a new checkout, and git could not read it'];
  await setAside(workspace, { ref: request.ref, path: place.path, unsaved });
  await markUnfinished(workspace, place.path);
  return createCheckout(job, place, (await readRecord(workspace, place.path))?.branch);
}

async function reuse(job: Job, path: string): Promise<FoundRecord> {
  const { workspace, request, remote, confinement } = job;
  const { isNew, ...record } = await recordOf(job, path);
  const config = new AgentFolder(path).readPart('.git/config', 0, CONFIG_BYTES);
  if (isNew) await furnish(job, path, record.branch);
  // The old address of a renamed repository may come to mean another. A config that its agent has locked can wait.
  else if (remote.source === 'given' && !namesOrigin(String(config), remote.url))
    await configure(job.gitIn(path), path, { 'remote.origin.url': remote.url }).catch(() => {});
  if (request.isNewSession) record.problems.push(...(await catchUp(job, path, record.branch)));
  record.isConfined = confinement.isEnabled;
  // Through JSON, in which an undefined field is absent.
  const isKnown = isDeepStrictEqual(await readRecord(workspace, path), JSON.parse(JSON.stringify(record)));
  if (!isKnown) await writeRecord(workspace, path, record);
  return { ...record, isNew };
}
