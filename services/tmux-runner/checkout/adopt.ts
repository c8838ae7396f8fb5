import { isBranchName } from '../../../libs/config/field-types.ts';
import { dropLfsLogs } from './contents.ts';
import { CHECKOUT_SETTINGS, configure, identityIn } from './create.ts';
import { commitOf, currentBranch, type Git } from './git.ts';
import type { Job } from './job.ts';
import { ownBranchOf } from './starting-point.ts';
import { type CheckoutRecord, readRecord } from './workspace.ts';

const LOGIN_SETTING = /^(credential|http|url)\.|\n.*https?:\/\/[^/]*@/s;

/** `isNew`: an earlier release made the checkout, and this one meets it for the first time. */
export type FoundRecord = CheckoutRecord & { isNew?: boolean };

/**
 * The record of a checkout that exists. An agent that ran unconfined chose its own branch, and the work item keeps
 * that one. A confined agent has no such say.
 */
export async function recordOf(job: Job, path: string): Promise<FoundRecord> {
  const { existing, repoId } = job.request;
  const known = await readRecord(job.workspace, path);
  // Without a record it is an earlier release's, or was made under another root.
  const record = known ?? { repoId, branch: existing?.ownBranch, isConfined: !!existing?.mirror, problems: [] };
  const chosen = record.isConfined ? undefined : await chosenBranch(job, path);
  return { ...record, branch: ownBranchOf(job.request, chosen ?? record.branch), isNew: !known && !existing?.mirror };
}

async function chosenBranch({ gitIn, request }: Job, path: string): Promise<string | undefined> {
  const inside = gitIn(path);
  const branch = await currentBranch(inside, path);
  const usual = await inside.ask(path, ['symbolic-ref', '--quiet', 'refs/remotes/origin/HEAD']);
  const isDefault = branch === request.defaultBranch || usual === `refs/remotes/origin/${branch}`;
  return isBranchName(branch) && !isDefault ? branch : undefined;
}

/** Gives an earlier release's checkout what a new one has. Its files, index and commit stay as they are. */
export async function furnish(job: Job, path: string, branch: string | undefined): Promise<void> {
  const inside = job.gitIn(path);
  await dropLogins(inside, path);
  dropLfsLogs(path);
  await configure(inside, path, { ...CHECKOUT_SETTINGS, 'remote.origin.url': job.remote.url });
  // Only the operator's git knows their identity. The question runs no program, and no confined agent has been here.
  await configure(inside, path, await identityIn(job.git, path));
  if (!branch || job.request.pull || (await commitOf(inside, path, `refs/heads/${branch}`))) return;
  // Refused in the middle of a merge or a rebase.
  await inside.ask(path, ['switch', '--quiet', '--no-track', '--create', branch]);
}

/** The clone may have been the operator's own. */
async function dropLogins(inside: Git, path: string): Promise<void> {
  const entries = (await inside.run(path, ['config', '--local', '--list', '-z'])).split('\0');
  const keys = entries.filter((entry) => LOGIN_SETTING.test(entry)).map((entry) => entry.replace(/\n.*/s, ''));
  for (const key of new Set(keys)) await inside.run(path, ['config', '--unset-all', '--', key]);
}
