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

export function giteaCodeHost(api: GiteaApi): CodeHost {
  return {
    git: gitAccess(api),
    async readFile(repository, path) {
      const answer = await ifThere(
        api.fetch('GET', `${pathOf(repository)}/raw/${path}`, undefined, LARGEST_FILE_BYTES),
      );
      if (!answer) return 'absent';
      return answer.bytes.length < LARGEST_FILE_BYTES ? answer.bytes : 'not-a-small-file';
    },
    pulls: pullRequests(api),
    authoring: authoring(api),
    async setStatus(repository, sha, { state, description, url }) {
      const status = { state, description, target_url: url, context: GATE_CONTEXT };
      await api.fetch('POST', `${pathOf(repository)}/statuses/${sha}`, status);
    },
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

/** Gitea says "not mergeable" of a conflict, of every draft, and while it has yet to check. */
function toSeenPull(code: Code, pull: Pull): SeenPull {
  const { mergeable, draft, head, base, merge_base } = pull;
  const merge = mergeable || merge_base === base.sha ? 'clean' : draft ? 'unknown' : 'pending';
  return { ...toSeen(code, pull), sha: head.sha, base: base.ref, merge };
}

function pullRequests(api: GiteaApi): PullRequests {
  const unmergeableSince = new LRUCache<string, number>({ max: 10_000 });
  return {
    ...giteaReviews(api),
    // Gitea puts some checks off until the pull request is read by itself, so only that starts the clock.
    async read(place) {
      const pull = await api.get(`${pathOf(place)}/pulls/${place.number}`, pullSchema);
      const seen = toSeenPull(place, pull);
      const commits = `${workItemId(place)} ${pull.head.sha} ${pull.base.sha}`;
      const since = unmergeableSince.get(commits) ?? Date.now();
      unmergeableSince.set(commits, seen.merge === 'pending' ? since : undefined);
      return seen.merge === 'pending' && Date.now() - since >= MERGE_CHECK_MS ? { ...seen, merge: 'conflict' } : seen;
    },
    listOpen: async (code) =>
      (await api.all(`${pathOf(code)}/pulls`, pullSchema, { state: 'open' })).map((pull) => toSeenPull(code, pull)),
    readChecks: (pull) => readChecks(api, pull),
  };
}

function authoring(api: GiteaApi): Authoring {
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
