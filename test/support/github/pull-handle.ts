import { randomBytes } from 'node:crypto';
import { type ActOptions, issueHandle } from './issue-handle.ts';
import { type Issue, type Pull, type Review, TOKEN_USER, timestamp, type World } from './model.ts';
import { checkRunJson, pullJson, reviewCommentJson, reviewJson } from './shapes/pull.ts';
import { repositoryJson } from './shapes/repository.ts';
import { userJson } from './shapes/user.ts';
import { newDelivery, type Webhooks } from './webhooks.ts';

export interface PullOptions {
  branch?: string;
  /** What GraphQL says that it closes, each as `owner/repo#15`. */
  closes?: string[];
  fromFork?: boolean;
}

const newSha = (): string => randomBytes(20).toString('hex');

/** Makes an issue a pull request. */
export function pullHandle(
  world: World,
  webhooks: Webhooks,
  issue: Issue,
  { branch = 'work', closes = [], fromFork = false }: PullOptions,
) {
  const pull: Pull = {
    branch,
    closes,
    sha: newSha(),
    mergeable: true,
    reviews: [],
    checks: [],
    statuses: [],
    fromFork,
  };
  issue.pull = pull;
  async function send(event: string, payload: object, { webhook = true, by = TOKEN_USER }: ActOptions = {}) {
    const common = { repository: repositoryJson(world, issue.repo), sender: userJson(world, by) };
    if (webhook) await webhooks.deliver(newDelivery(event, { ...payload, ...common }));
  }

  return Object.assign(issueHandle(world, webhooks, issue), {
    pull,
    /** The inline comments' webhooks come first, one by one. */
    async review(state: string, body: string, inline: Review['inline'][number]['said'][] = [], options?: ActOptions) {
      const at = timestamp(options?.at);
      const parts = inline.map((said) => ({ ...world.newIdentity('PRRC'), said }));
      const review = { ...world.newIdentity('PRR'), state, body, at, author: options?.by ?? TOKEN_USER, inline: parts };
      pull.reviews.push(review);
      issue.updatedAt = at;
      const pull_request = pullJson(world, issue);
      for (const part of parts) {
        const comment = reviewCommentJson(world, issue, review, part);
        await send('pull_request_review_comment', { action: 'created', pull_request, comment }, options);
      }
      await send(
        'pull_request_review',
        { action: 'submitted', pull_request, review: reviewJson(world, issue, review) },
        options,
      );
    },
    async push(options?: ActOptions) {
      pull.sha = newSha();
      issue.updatedAt = timestamp();
      await send('pull_request', { action: 'synchronize', pull_request: pullJson(world, issue) }, options);
    },
    /** An Actions job on the current head, in place of any of that name. A null conclusion is pending. */
    async check(name: string, conclusion: string | null, options: ActOptions & { log?: string } = {}) {
      const check = { ...world.newIdentity('CR'), name, conclusion, sha: pull.sha, at: timestamp(), log: options.log };
      pull.checks = [...pull.checks.filter((each) => each.name !== name), check];
      const action = conclusion ? 'completed' : 'created';
      await send('check_run', { action, check_run: checkRunJson(world, issue, check) }, options);
    },
    /** A commit status on the current head, as CI outside Actions reports. */
    async status(context: string, state: string, options?: ActOptions) {
      const status = { ...world.newIdentity('SC'), context, state, sha: pull.sha, at: timestamp() };
      pull.statuses = [...pull.statuses.filter((each) => each.context !== context), status];
      await send('status', { id: status.id, sha: pull.sha, context, state }, options);
    },
    announce: (options?: ActOptions) =>
      send(
        'pull_request',
        { action: 'opened', pull_request: pullJson(world, issue) },
        { by: issue.author, ...options },
      ),
    async merge(options?: ActOptions) {
      const at = timestamp();
      Object.assign(issue, { closed: { at, by: TOKEN_USER }, updatedAt: at });
      pull.merged = true;
      for (const event of ['merged', 'closed'] as const)
        issue.repo.events.push({ ...world.newIdentity('IE'), issue, event, actor: TOKEN_USER, createdAt: at });
      await send('pull_request', { action: 'closed', pull_request: pullJson(world, issue) }, options);
    },
  });
}
