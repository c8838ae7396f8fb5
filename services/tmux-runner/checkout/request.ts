import { lstat } from 'node:fs/promises';
import { isAbsolute, join, relative, sep } from 'node:path';
import { z } from 'zod';
import { type Checkout, checkoutSchema } from '../../../libs/domain/checkout.ts';
import { unlessMissing } from './directories.ts';
import { FOLDERS, type Workspace } from './workspace.ts';

const directoryName = z
  .string()
  .regex(/^(?!\.$|\.\.$|\.git$)[\w.-]{1,200}$/i, 'must be 1 to 200 letters, digits, dots, dashes or underscores');

const requestSchema = z.object({
  ref: z.string(),
  provider: z.string(),
  number: z.int().positive(),
  /** Unique to the work item. */
  slug: directoryName,
  // The first character keeps a host apart from the root's own dot directories.
  host: z.string().regex(/^[a-z0-9][\w.-]*(:\d+)?$/i, 'must be a host name with an optional port'),
  owner: directoryName,
  repo: directoryName,
  repoId: z.string().regex(/^[!-~]+$/, 'must be printable and not empty'),
  cloneUrl: z.string().optional(),
  sshUrl: z.string().optional(),
  /** Used only when the remote does not name its own. */
  defaultBranch: z.string().optional(),
  /** Where an issue's branch starts, if not at the default branch. */
  baseBranch: z.string().optional(),
  pull: z.object({ branch: z.string().optional(), fromFork: z.boolean() }).optional(),
  existing: checkoutSchema.optional(),
  /** No conversation goes on in it, so it may be moved to the remote's newest commit. */
  isNewSession: z.boolean().optional(),
});

export type CheckoutRequest = z.infer<typeof requestSchema>;

export interface Remote {
  url: string;
  /** A guess is good enough to clone from, but never replaces the address that a clone already has. */
  source: 'given' | 'guessed';
}

export function assertValidRequest(request: CheckoutRequest): void {
  const issue = requestSchema.safeParse(request).error?.issues[0];
  if (issue) throw new Error(`cannot make a checkout: ${issue.path.join('.')}: ${issue.message}`);
}

const ADDRESS_FORMS = [
  /^https?:\/\/[^/@]+\//, // no user part: it would be stored in the clone's config
  /^(ssh|git):\/\/(\w[\w.-]*@)?[\w[][^/@]*\//,
  /^(file:\/\/)?\//,
  /^(\w[\w.-]*@)?\w[\w.-]*:(?!:|-|\/\/)/, // user@host:path, but not transport::address
];

export function remoteOf(request: CheckoutRequest, protocol: 'https' | 'ssh'): Remote {
  const { host, owner, repo } = request;
  const given = protocol === 'ssh' ? request.sshUrl : request.cloneUrl;
  if (!given) {
    // The port belongs to the web server, so ssh goes without it.
    const base = protocol === 'ssh' ? `git@${host.replace(/:\d+$/, '')}:` : `https://${host}/`;
    return { url: `${base}${owner}/${repo}.git`, source: 'guessed' };
  }
  if (/\p{Cc}/u.test(given) || !ADDRESS_FORMS.some((form) => form.test(given))) {
    throw new Error(
      `the clone URL of ${owner}/${repo} must be an http(s), ssh, git or file URL without a password, or an absolute path`,
    );
  }
  return { url: given, source: 'given' };
}

/** Every address by which a folder may know the repository. One that a person has cloned may leave out `.git`. */
export function addressesOf(request: CheckoutRequest, clonedBy: 'us' | 'anyone'): string[] {
  const guesses = (['https', 'ssh'] as const).map(
    (protocol) => remoteOf({ ...request, cloneUrl: undefined, sshUrl: undefined }, protocol).url,
  );
  const whole = [request.cloneUrl || [], request.sshUrl || [], guesses].flat();
  const short = clonedBy === 'anyone' ? whole.map((url) => url.replace(/\.git$/, '')) : [];
  return [...new Set([...whole, ...short])];
}

export type Place = Pick<Checkout, 'path' | 'strategy'>;

export function placeFor(root: string, strategy: Place['strategy'], request: CheckoutRequest, suffix = ''): Place {
  // A colon in a checkout's path would split PATH entries such as node_modules/.bin.
  const repository = join(request.host.replace(':', '_'), request.owner, request.repo + suffix);
  const steps = strategy === 'worktree' ? [repository, request.slug] : [request.slug, repository];
  return { strategy, path: join(root, FOLDERS[strategy], ...steps) };
}

/** With the real path. Undefined when `placeFor` could not have made it under this root. */
export function withinLayout(workspace: Workspace, path: string): Place | undefined {
  const steps = stepsFromRoot(workspace, path);
  const strategy = checkoutSchema.shape.strategy.options.find((name) => FOLDERS[name] === steps[0]);
  return strategy && steps.length === 5 ? { strategy, path: join(workspace.root, ...steps) } : undefined;
}

export async function assertNoSymlinks(workspace: Workspace, path: string): Promise<void> {
  let current = workspace.root;
  for (const step of stepsFromRoot(workspace, path)) {
    current = join(current, step);
    if ((await unlessMissing(lstat(current)))?.isSymbolicLink()) {
      throw new Error(`${current} is a symlink, and none is followed below the workspace root`);
    }
  }
}

/** Empty for a path that is not below the root. */
export function stepsFromRoot({ root, configuredRoot }: Workspace, path: string): string[] {
  if (!isAbsolute(path)) return [];
  const candidates = [root, configuredRoot].map((base) => relative(base, path).split(sep));
  return candidates.find(([first]) => first && first !== '..') ?? [];
}
