import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { PushResult } from '../../../../libs/domain/proposal.ts';
import { PLATFORMS } from '../../../../libs/platform/registry.ts';
import { AgentFolder } from '../../../../libs/sandbox/agent-files.ts';
import { commitOf, currentBranch, type Git, isAncestor, linesOf } from '../git.ts';
import type { Job } from '../job.ts';
import { defaultBranchOf, type Mirror, refreshMirror } from '../mirror.ts';
import { ownBranchOf } from '../starting-point.ts';
import { ownFolder, readRecord, withLock } from '../workspace.ts';
import { takeUploads } from './large-files.ts';
import { push } from './push.ts';

/** Where code hosts look for a pull request's template, in any letter case. */
const TEMPLATE_FOLDERS = [
  ...new Set(PLATFORMS.flatMap(({ ciFolders }) => ciFolders.map((path) => path.replace(/[^/]+$/, '')))),
  '',
  'docs/',
];
const LONGEST_TEMPLATE = 10_000;

/** For a pull request. Safe to repeat: what the remote has already is not sent again. Throws what the agent is to be told. */
export async function pushHead(job: Job, path: string, chosenBase: string | undefined): Promise<PushResult> {
  const { workspace, request, git } = job;
  const incoming = await ownFolder(workspace, 'incoming');
  return withLock(workspace, join(incoming, request.ref), async () => {
    const scratch = await mkdtemp(join(incoming, 'request-'));
    try {
      const mirror = await refreshMirror({ ...job, askedAt: performance.now() });
      if (mirror.problem) throw new Error(`the repository cannot be fetched: ${mirror.problem}`);
      const shared = join(scratch, 'shared');
      await mkdir(shared);
      const inside = job.gitIn(path, { writes: [shared] });
      const record = request.existing && (await readRecord(workspace, request.existing.path));
      const current = await currentBranch(inside, path);
      // An unconfined agent may have pushed a branch of its own naming.
      const branch = request.existing?.pushed?.find((name) => name === current) ?? ownBranchOf(request, record?.branch);
      if (!branch)
        throw new Error("a fork's pull request cannot be pushed to from here; suggest the change in a comment");
      const base = chosenBase ?? (await defaultBranchOf(job, mirror)) ?? request.defaultBranch ?? '';
      const [from, baseAt] = await Promise.all(
        [branch, base].map((name) => commitOf(git, mirror, `refs/heads/${name}`)),
      );
      if (!baseAt) throw new Error(`the repository has no branch ${base} to merge into`);
      const head = await commitOf(inside, path, 'HEAD');
      if (!head || !/^[\da-f]{40,64}$/.test(head)) throw new Error(`${path} is not a git checkout with a commit`);
      if (await isAncestor(git, mirror, head, baseAt))
        throw new Error(`HEAD has no commit that ${base} lacks; commit your work first`);
      if (head !== from) {
        const pack = await packCommits(job, inside, { path, scratch, shared, head, known: [from, baseAt] });
        const pusher = { job, mirror, branch, start: record?.start, pack, scratch };
        const verdict = await push(pusher, { ref: `refs/heads/${branch}`, from, to: head });
        if (verdict.outcome === 'refused')
          throw new Error([verdict.reason, verdict.details].filter(Boolean).join('\n'));
      }
      await inside.ask(path, ['update-ref', `refs/remotes/origin/${branch}`, head]);
      const hasUncommitted = Boolean(await inside.ask(path, ['status', '--porcelain']));
      return { outcome: 'pushed', branch, base, sha: head, hasUncommitted, template: await readTemplate(git, mirror) };
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
  });
}

interface Packing {
  path: string;
  scratch: string;
  /** The only part of `scratch` that git inside the sandbox can write. */
  shared: string;
  head: string;
  /** Commits that the remote has. */
  known: (string | undefined)[];
}

/** Git runs in the sandbox, since the checkout's config is the agent's. Returns the pack's file. */
async function packCommits(job: Job, inside: Git, { path, scratch, shared, head, known }: Packing): Promise<string> {
  const range = [head];
  for (const commit of known) if (commit && (await commitOf(inside, path, commit))) range.push(`^${commit}`);
  const [input, output] = [join(shared, 'revisions'), join(shared, 'pack')];
  await writeFile(input, `${range.join('\n')}\n`);
  await inside.run(path, ['pack-objects', '--quiet', '--revs', '--stdout'], { input, output });
  new AgentFolder(scratch).copy(new AgentFolder(shared), output, 'pack');
  if (new AgentFolder(path).list('.git/lfs/objects').length > 0) {
    const log = [
      'log',
      '--patch',
      '--unified=0',
      '--format=',
      '--no-color',
      '--no-ext-diff',
      '--no-textconv',
      '-G^oid sha256:',
    ];
    const pointers = await inside.run(path, [...log, ...range, '--']);
    await takeUploads(job, path, scratch, pointers.match(/(?<=^\+oid sha256:)[\da-f]{64}$/gm) ?? []);
  }
  return join(scratch, 'pack');
}

/** From the default branch, as code hosts take it. */
async function readTemplate(git: Git, mirror: Mirror): Promise<string | undefined> {
  const folders = TEMPLATE_FOLDERS.map((folder) => folder || '.');
  const names = linesOf((await git.ask(mirror, ['ls-tree', '--name-only', 'HEAD', '--', ...folders])) ?? '');
  const [name] = TEMPLATE_FOLDERS.flatMap((folder) =>
    names.filter(
      (each) => each.startsWith(folder) && /^pull_request_template(\.md|\.txt)?$/i.test(each.slice(folder.length)),
    ),
  );
  return name && (await git.ask(mirror, ['cat-file', 'blob', `HEAD:${name}`]))?.slice(0, LONGEST_TEMPLATE);
}
