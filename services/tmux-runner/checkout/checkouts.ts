import { lstat } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { join, resolve } from 'node:path';
import type { Checkout } from '../../../libs/domain/checkout.ts';
import type { PushResult } from '../../../libs/domain/proposal.ts';
import type { Machine } from '../../../libs/machine/machine.ts';
import type { GitAccess } from '../../../libs/platform/code-host.ts';
import type { Grant } from '../../../libs/sandbox/types.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { findWorktree } from './convert.ts';
import { deleteTree, entriesOf, exists, unlessMissing } from './directories.ts';
import { createGit, type Git } from './git.ts';
import type { CheckoutSettings, Confinement, Job } from './job.ts';
import { mirrorFolderOf, objectsIn } from './mirror.ts';
import { prepareCheckout, type Ready } from './prepare.ts';
import { pushHead } from './remote/push-head.ts';
import { serveGit } from './remote/serve.ts';
import { type Removed, removeCheckout } from './remove.ts';
import { addressesOf, assertValidRequest, type CheckoutRequest, remoteOf, withinLayout } from './request.ts';
import { type Expired, expire } from './set-aside.ts';
import { findUnsavedWork } from './unsaved.ts';
import { closeToOthers, FOLDERS, openWorkspace, type Workspace } from './workspace.ts';

type Failure = { outcome: 'failed'; error: string };
export type Prepared = Ready | Failure;
export type Removal = Removed | Failure;

/** A work item, and its sandbox. */
export interface Owner extends Pick<Job, 'askForWorkflows'> {
  request: CheckoutRequest;
  confinement: Confinement;
  /** Its repository's own. */
  settings?: Partial<CheckoutSettings>;
}

export interface Checkouts {
  prepare(owner: Owner): Promise<Prepared>;
  /** Short lines for a person; empty when nothing is known to be unsaved. Doubt counts as unsaved work. */
  unsavedWork(owner: Owner, path: string): Promise<string[]>;
  remove(owner: Owner, path: string, options: { force: boolean }): Promise<Removal>;
  /** The checkout at `path`, for a session that was taken over with no more than its folder. */
  recognize(path: string): Promise<Checkout | undefined>;
  /** What git needs in a sandbox, whether its folder is a checkout or was given to us. */
  grantFor(owner: Owner): Promise<Grant>;
  /** Answers one request of that git. */
  serve(owner: Owner, mayPush: boolean, request: IncomingMessage, response: ServerResponse): Promise<void>;
  /** Pushes what is committed in that folder, under the same rules as a push from inside. */
  pushHead(owner: Owner, path: string, base: string | undefined): Promise<PushResult>;
  /** For reading its repository. */
  jobFor(owner: Owner): Promise<Job>;
  /** Deletes what has expired, and closes what an earlier release left open. */
  tidy(now: number): Promise<Expired[]>;
}

/** An upload that no push followed, or a request that a crash cut short. */
const INCOMING_LIFE_MS = 86_400_000;

export function createCheckouts(
  machine: Machine,
  general: CheckoutSettings,
  accessTo: (code: CheckoutRequest) => GitAccess,
): Checkouts {
  const root = resolve(general.root);
  const gitOn = (where: Machine): Git => createGit(where, general.gitBinary, general.timeoutMs);

  async function jobFor(owner: Owner): Promise<Job> {
    const { request, confinement } = owner;
    const settings = { ...general, ...owner.settings };
    const [askedAt, workspace] = [performance.now(), await openWorkspace(root, machine)];
    assertValidRequest(request);
    const access = accessTo(request);
    const remote = { ...access, ...remoteOf(request, settings.cloneProtocol), token: () => access.token(request) };
    const folders = new Set([mirrorFolderOf({ workspace, request }), request.existing?.mirror ?? []].flat());
    const withObjects = (grant: Grant = {}): Grant => ({
      ...grant,
      reads: [...[...folders].flatMap(objectsIn), ...(grant.reads ?? [])],
    });
    return {
      ...{ workspace, settings, request, remote, confinement, askedAt, git: gitOn(machine) },
      askForWorkflows: owner.askForWorkflows,
      grant: (reads) => withObjects({ reads, ...redirection(owner, 'us') }),
      gitIn: (cwd, grant) => gitOn(confinement.machineIn(cwd, withObjects(grant))),
    };
  }

  const failure = (error: unknown): Failure => ({ outcome: 'failed', error: errorText(error) });
  const ifThere = async (): Promise<Workspace | undefined> =>
    (await exists(root)) ? openWorkspace(root, machine) : undefined;

  return {
    jobFor,
    prepare: (owner) => jobFor(owner).then(prepareCheckout).catch(failure),
    unsavedWork: (owner, path) =>
      jobFor(owner).then(
        (job) => findUnsavedWork(job, path, 'as-known'),
        (error) => [`cannot tell whether all work is saved: ${errorText(error)}`],
      ),
    remove: (owner, path, { force }) =>
      jobFor(owner)
        .then((job) => removeCheckout(job, path, force))
        .catch(failure),
    async recognize(path) {
      const workspace = await ifThere();
      const place = workspace && withinLayout(workspace, path);
      return place && { ...place, mainClone: place.path };
    },
    async grantFor(owner) {
      const { existing } = owner.request;
      if (!existing) return redirection(owner, 'anyone');
      const job = await jobFor(owner);
      // Only while an earlier release's agent still runs there.
      const worktree = await findWorktree(job, existing.path);
      return job.grant(worktree && [worktree.shared]);
    },
    serve: async (owner, mayPush, request, response) => serveGit(await jobFor(owner), mayPush, request, response),
    pushHead: (owner, path, base) =>
      jobFor(owner)
        .then((job) => pushHead(job, path, base))
        .catch(failure),
    async tidy(now) {
      const workspace = await ifThere();
      if (!workspace) return [];
      await closeToOthers(workspace);
      const incoming = join(workspace.root, FOLDERS.incoming);
      for (const name of await entriesOf(incoming)) {
        const stats = await unlessMissing(lstat(join(incoming, name)));
        if (stats && now - stats.mtimeMs > INCOMING_LIFE_MS) await deleteTree(machine, join(incoming, name));
      }
      return expire(workspace, general, now);
    },
  };
}

/** `origin` keeps its real address, for people and with the sandbox off. Inside, git is sent to us instead. */
function redirection({ request, confinement }: Owner, clonedBy: 'us' | 'anyone'): Grant {
  if (!confinement.isEnabled) return {};
  const settings = addressesOf(request, clonedBy).map((url) => `url.${confinement.originUrl}.insteadOf=${url}`);
  // Not GIT_CONFIG_KEY_0: an agent may keep variables with KEY in their name from its commands.
  const quoted = settings.map((setting) => `'${setting.replaceAll("'", "'\\''")}'`);
  return { env: { GIT_CONFIG_PARAMETERS: quoted.join(' ') } };
}
