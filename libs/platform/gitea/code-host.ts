import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { type Code, workItemId } from '../../domain/work-item.ts';
import {
  type Authoring,
  type CodeHost,
  GATE_CONTEXT,
  type GitAccess,
  type PullRequests,
  type SeenPull,
} from '../code-host.ts';
import { ifThere } from '../errors.ts';
import { type GiteaApi, PAGE_SIZE } from './api.ts';
import { readChecks } from './checks.ts';
import { issueSchema, pathOf, toSeen } from './objects.ts';
import { giteaReviews, reply } from './reviews.ts';

const LARGEST_FILE_BYTES = 1024 * 1024;
/** How long Gitea is given to find out whether a pull request can be merged. */
const MERGE_CHECK_MS = 8000;

/** What makes a draft, unless the site has chosen other words. */
const DRAFT_PREFIX = /^(WIP:|\[WIP\])\s*/i;

const pullSchema = issueSchema.extend({
  head: issueSchema.shape.head.unwrap().unwrap().extend({ sha: z.string() }),
  base: z.object({ ref: z.string(), sha: z.string() }),
  merge_base: z.string(),
  mergeable: z.boolean(),
  draft: z.boolean().optional(),
  changed_files: z.number().nullish(),
});
type Pull = z.infer<typeof pullSchema>;
type PullReader = (code: Code, pull: Pull) => SeenPull;

export function giteaCodeHost(api: GiteaApi): CodeHost {
  const toSeenPull = pullReader();
  return {
    git: gitAccess(api),
    async readFile(repository, path) {
      const answer = await ifThere(
        api.fetch('GET', `${pathOf(repository)}/raw/${path}`, undefined, LARGEST_FILE_BYTES),
      );
      if (!answer) return 'absent';
      return answer.bytes.length < LARGEST_FILE_BYTES ? answer.bytes : 'not-a-small-file';
    },
    pulls: pullRequests(api, toSeenPull),
    authoring: authoring(api, toSeenPull),
    async setStatus(repository, sha, { state, description, url }) {
      const status = { state, description, target_url: url, context: GATE_CONTEXT };
      await api.fetch('POST', `${pathOf(repository)}/statuses/${sha}`, status);
    },
  };
}

function pullReader(): PullReader {
  const unmergeableSince = new LRUCache<string, number>({ max: 10_000 });

  /** Gitea says "not mergeable" of a conflict, of every draft, and while it is still checking. */
  function mergeOf(id: string, { mergeable, draft, head, base, merge_base }: Pull): SeenPull['merge'] {
    const commits = `${id} ${head.sha} ${base.sha}`;
    if (mergeable || merge_base === base.sha) {
      unmergeableSince.delete(commits);
      return 'clean';
    }
    if (draft) return 'unknown';
    const since = unmergeableSince.get(commits) ?? Date.now();
    unmergeableSince.set(commits, since);
    return Date.now() - since < MERGE_CHECK_MS ? 'pending' : 'conflict';
  }

  return (code, pull) => {
    const seen = toSeen(code, pull);
    return { ...seen, sha: pull.head.sha, base: pull.base.ref, merge: mergeOf(workItemId(seen.item), pull) };
  };
}

export function gitAccess({ site, caFile, token }: GiteaApi): GitAccess {
  return {
    tokenHost: site && new URL(site).host,
    caFile,
    token: async () => token(),
    pullRef: (number) => `refs/pull/${number}/head`,
  };
}

function pullRequests(api: GiteaApi, toSeenPull: PullReader): PullRequests {
  return {
    ...giteaReviews(api),
    read: async (pull) => toSeenPull(pull, await api.get(`${pathOf(pull)}/pulls/${pull.number}`, pullSchema)),
    listOpen: async (code) =>
      (await api.all(`${pathOf(code)}/pulls`, pullSchema, { state: 'open' })).map((pull) => toSeenPull(code, pull)),
    readChecks: (pull) => readChecks(api, pull),
  };
}

function authoring(api: GiteaApi, toSeenPull: PullReader): Authoring {
  const titled = (title: string, isDraft: boolean): string =>
    (isDraft ? 'WIP: ' : '') + title.replace(DRAFT_PREFIX, '');
  return {
    // The listing cannot be asked for one branch, and each entry costs Gitea a look at git. So only the last closed ones count.
    async listOfBranch(code, branch) {
      const open = await api.all(`${pathOf(code)}/pulls`, pullSchema, { state: 'open' });
      const closed = await api.list(
        `${pathOf(code)}/pulls?state=closed&sort=recentupdate&page=1&limit=${PAGE_SIZE}`,
        pullSchema,
      );
      return [...open.filter(({ head }) => head.ref === branch), ...closed.filter(({ head }) => head.label === branch)]
        .filter(({ head }) => head.repo_id === code.repoId)
        .sort((first, second) => second.number - first.number)
        .map((pull) => toSeenPull(code, pull));
    },
    async open(code, { title, body, isDraft = false, branch: head, base }) {
      const proposal = { title: titled(title, isDraft), body, head, base };
      return toSeenPull(code, await api.post(`${pathOf(code)}/pulls`, proposal, pullSchema));
    },
    async update({ item }, { title, body, isDraft = DRAFT_PREFIX.test(item.title) }) {
      await api.fetch('PATCH', `${pathOf(item)}/pulls/${item.number}`, { title: titled(title, isDraft), body });
    },
    reply: (pull, commentId, body) => reply(api, pull, commentId, body),
  };
}
