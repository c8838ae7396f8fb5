import { PLATFORMS } from '../../../../libs/platform/registry.ts';
import { commitOf, type Git, isAncestor, linesOf, type Repository } from '../git.ts';

/** Every platform's, since one may run another's, and a repository may be mirrored to another. */
const WORKFLOWS = PLATFORMS.flatMap(({ ciFolders }) => ciFolders).map((folder) => `:(icase)${folder}`);

const DESPITE_CONFIG = ['--no-renames', '--no-follow', '--no-show-signature', '--no-color'];
const MOST_BASES = 20;

interface Push {
  branch: string;
  from?: string;
  to: string;
  /** The commit at which the checkout began. */
  start?: string;
}

/** Says how a push would change what CI runs, if it would. The repository's branches are the remote's. */
export async function findWorkflowChange(git: Git, repository: Repository, push: Push): Promise<string | undefined> {
  return (await changeInCommits(git, repository, push)) ?? (await changeByBase(git, repository, push));
}

/** All that a person would be allowing: each new commit's change, and how the head differs, where that is not the same. */
export async function showWorkflowChange(git: Git, repository: Repository, { from, to, start }: Push): Promise<string> {
  const patch = ['--patch', '--text', '--full-index', '--no-renames', '--no-color', '--no-ext-diff', '--no-textconv'];
  const log = ['log', ...patch, ...DESPITE_CONFIG, '--full-history', '--root', '-c', '--reverse', '--format='];
  const steps = (await git.run(repository, [...log, to, '--not', '--branches', '--', ...WORKFLOWS])).trim();
  const before = from ?? (start && (await commitOf(git, repository, start))) ?? 'HEAD';
  const whole = (await git.ask(repository, ['diff-tree', '-r', ...patch, before, to, '--', ...WORKFLOWS]))?.trim();
  if (!whole || whole === steps) return steps || `Commit ${to}, with the workflows that it has.`;
  return steps ? `All together:\n${whole}\n\nCommit by commit:\n${steps}` : whole;
}

/** Any commit may be the head one day. A merge counts only for a file that none of its parents has. */
async function changeInCommits(git: Git, repository: Repository, { to }: Push): Promise<string | undefined> {
  const options = ['--full-history', '--root', '-c', '--name-only', '--format=%x00%h', ...DESPITE_CONFIG];
  const log = await git.run(repository, ['log', ...options, to, '--not', '--branches', '--', ...WORKFLOWS]);
  const changes = log.split('\0').map(linesOf);
  const [commit, file] = changes.findLast((lines) => lines.length > 1) ?? [];
  return commit && `commit ${commit} changes ${file}`;
}

/** Building on a commit from before the start would bring back workflows that have been mended since. */
async function changeByBase(git: Git, repository: Repository, push: Push): Promise<string | undefined> {
  const { branch, from, to } = push;
  const start = push.start && (await commitOf(git, repository, push.start));
  const walk = ['rev-list', '--boundary', to, '--not', `--exclude=${branch}`, '--branches', '--'];
  const walked = linesOf(await git.run(repository, walk));
  const bases = walked.length > 0 ? walked.filter((line) => line.startsWith('-')).map((line) => line.slice(1)) : [to];
  const trusted = [from, start].flatMap((commit) => commit || []);
  for (const base of bases.slice(0, MOST_BASES)) {
    if (!start || !(await isAncestor(git, repository, base, start))) trusted.push(base);
  }

  let strange: string[] | undefined;
  for (const commit of trusted) {
    const differing = linesOf(
      await git.run(repository, ['diff-tree', '-r', '--name-only', commit, to, '--', ...WORKFLOWS]),
    );
    strange = differing.filter((file) => strange?.includes(file) ?? true);
    if (strange.length === 0) return undefined;
  }
  return strange && `it goes back to an older ${strange[0]}`;
}
