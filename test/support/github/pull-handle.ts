import { randomBytes } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { type ActOptions, issueHandle } from './issue-handle.ts';
import {
  ACTIONS,
  type CheckRun,
  type Inline,
  type Issue,
  type Pull,
  type Review,
  type Suite,
  TOKEN_USER,
  timestamp,
  type World,
} from './model.ts';
import { checkRunJson, suiteJson, workflowRunJson } from './shapes/checks.ts';
import { listedPullJson, pullJson, reviewCommentJson, reviewJson } from './shapes/pull.ts';
import { repositoryJson } from './shapes/repository.ts';
import { userJson } from './shapes/user.ts';
import { newDelivery, type Webhooks } from './webhooks.ts';

export interface PullOptions {
  branch?: string;
  /** What GraphQL says that it closes, each as `owner/repo#15`. */
  closes?: string[];
  fromFork?: boolean;
}

type Job = Pick<CheckRun, 'name' | 'conclusion' | 'log' | 'steps'>;
type RunOptions = ActOptions & Partial<Pick<Suite, 'app' | 'event' | 'branch' | 'sha'>>;

const newSha = (): string => randomBytes(20).toString('hex');

/** A branch that has been pushed is a loose ref. */
function headOf(origin: string | undefined, branch: string): string | undefined {
  const file = `${origin}/refs/heads/${branch}`;
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : undefined;
}

/** Makes an issue a pull request. */
export function pullHandle(
  world: World,
  webhooks: Webhooks,
  issue: Issue,
  { branch = 'work', closes = [], fromFork = false }: PullOptions,
) {
  let lastHead = newSha();
  const pull: Pull = {
    branch,
    closes,
    /** Where the repository is a real one, an open pull request follows its branch. */
    get sha() {
      lastHead = (!issue.closed && !fromFork && headOf(issue.repo.cloneUrl, branch)) || lastHead;
      return lastHead;
    },
    set sha(sha) {
      lastHead = sha;
    },
    mergeable: true,
    reviews: [],
    suites: [],
    statuses: [],
    fromFork,
  };
  issue.pull = pull;
  async function send(event: string, payload: object, { webhook = true, by = TOKEN_USER }: ActOptions = {}) {
    const common = { repository: repositoryJson(world, issue.repo), sender: userJson(world, by) };
    if (webhook) await webhooks.deliver(newDelivery(event, { ...payload, ...common }));
  }

  /** A workflow run on the current head, or with `app` a suite of another CI. A null conclusion is pending. */
  async function run(workflow: string, conclusion: string | null, jobs: Job[], options: RunOptions = {}) {
    const { app = ACTIONS, event = 'pull_request', branch = pull.branch, sha = pull.sha } = options;
    const at = timestamp(options.at);
    const checks = jobs.map((job) => ({ ...world.newIdentity('CR'), ...job, at }));
    const details = { app, workflow, event, branch, sha, conclusion, at, checks, attempt: 1 };
    const suite: Suite = { ...world.newIdentity('CS'), runId: world.newIdentity('WFR').id, ...details };
    pull.suites.push(suite);
    for (const check of checks) {
      const action = check.conclusion ? 'completed' : 'created';
      await send('check_run', { action, check_run: checkRunJson(world, issue, suite, check) }, options);
    }
    const action = conclusion ? 'completed' : 'requested';
    if (app === ACTIONS)
      await send('workflow_run', { action, workflow_run: workflowRunJson(world, issue, suite) }, options);
    else if (conclusion) await send('check_suite', { action, check_suite: suiteJson(world, issue, suite) }, options);
    return suite;
  }

  return Object.assign(issueHandle(world, webhooks, issue), {
    pull,
    run,
    /** Its webhooks come in either order: unless told, every second review's own comes first. */
    async review(
      state: string,
      body: string,
      inline: Inline[] = [],
      options: ActOptions & { summaryFirst?: boolean; sha?: string } = {},
    ) {
      const { by: author = TOKEN_USER, summaryFirst = pull.reviews.length % 2 === 1 } = options;
      const at = timestamp(options.at);
      const parts = inline.map((said) => ({ ...world.newIdentity('PRRC'), said, reactions: [] }));
      const review = {
        ...world.newIdentity('PRR'),
        state,
        body,
        at,
        author,
        sha: options.sha ?? pull.sha,
        inline: parts,
      };
      pull.reviews.push(review);
      issue.updatedAt = at;
      const pull_request = listedPullJson(world, issue);
      // A webhook has the state in lower case, and null for no text.
      const json = { ...reviewJson(world, issue, review), state: state.toLowerCase(), body: body || null };
      const submit = () => send('pull_request_review', { action: 'submitted', pull_request, review: json }, options);
      if (summaryFirst) await submit();
      for (const part of parts) {
        const comment = reviewCommentJson(world, issue, review, part);
        await send('pull_request_review_comment', { action: 'created', pull_request, comment }, options);
      }
      if (!summaryFirst) await submit();
      return review;
    },
    /** `forPush`: by the branch's rule against stale approvals. */
    async dismiss(review: Review, options?: ActOptions & { forPush?: boolean }) {
      const dismissed_review = {
        state: review.state.toLowerCase(),
        review_id: review.id,
        dismissal_message: null,
        ...(options?.forPush && { dismissal_commit_id: pull.sha }),
      };
      issue.repo.events.push({
        ...world.newIdentity('IE'),
        issue,
        event: 'review_dismissed',
        actor: options?.by ?? TOKEN_USER,
        createdAt: timestamp(),
        dismissed_review,
      });
      review.state = 'DISMISSED';
      issue.updatedAt = timestamp();
      const json = { ...reviewJson(world, issue, review), state: 'dismissed' };
      await send(
        'pull_request_review',
        { action: 'dismissed', pull_request: listedPullJson(world, issue), review: json },
        options,
      );
    },

    async push(options?: ActOptions) {
      pull.sha = newSha();
      issue.updatedAt = timestamp();
      await send('pull_request', { action: 'synchronize', pull_request: pullJson(world, issue) }, options);
    },
    /** A run of a workflow that has one job. */
    check: (name: string, conclusion: string | null, options: RunOptions & Pick<Job, 'log' | 'steps'> = {}) =>
      run(name, conclusion, [{ name, conclusion, log: options.log, steps: options.steps }], options),
    /** A commit status on the current head, as CI outside Actions reports. */
    async status(context: string, state: string, options?: ActOptions) {
      const status = { ...world.newIdentity('SC'), context, state, sha: pull.sha, at: timestamp(options?.at) };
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
