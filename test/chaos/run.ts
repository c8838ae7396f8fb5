import { setTimeout as sleep } from 'node:timers/promises';
import { readFromOrigin } from '../support/git.ts';
import { check, type Evidence, type Written } from './check.ts';
import { FAULTS, UPGRADE } from './faults/all.ts';
import type { Fault } from './faults/fault.ts';
import { loseWakes } from './faults/processes.ts';
import { readEventLog } from './marks.ts';
import { seededRandom } from './random.ts';
import { type Scene, type SceneOptions, setScene } from './scene.ts';

export interface Plan extends Omit<SceneOptions, 'beginsOnLastRelease' | 'reacts'> {
  comments: number;
  /** The faults of a round strike together. */
  rounds: string[][];
  /** How long to wait for work to resume before the run is given up. */
  patienceMs: number;
  report(line: string): void;
}

export type Result = Awaited<ReturnType<typeof runChaos>>;

interface Resume {
  faults: string[];
  ms: number;
}

const [LEAST_A_SECOND, MOST_A_SECOND] = [40, 100];
/** A round's comments are spread over about this long. */
const WRITING_SECONDS = 6;
/** A poll reads a repository's last two minutes, so people move on before those fill many pages. */
const ROUNDS_IN_A_PROJECT = 3;

export async function runChaos(plan: Plan) {
  const cleanUps: (() => unknown)[] = [];
  try {
    // At a higher rate GitHub's limits would shed nearly all reactions, and the stand-in has none.
    const reacts = commentsASecond(plan) === LEAST_A_SECOND;
    const scene = await setScene({ ...plan, reacts, beginsOnLastRelease: plan.rounds[0].includes(UPGRADE) }, cleanUps);
    const resumes: Resume[] = [];
    const stoppedBy = await inflictAll(scene, plan, resumes).catch((error: Error) => error.message);
    const verdict = check(await gatherEvidence(scene));
    // A rare failure may not come again. A mutant's is no news.
    const hasFailed = stoppedBy || Object.values(verdict.problems).some((list) => list.length > 0);
    if (hasFailed && !plan.patch && !plan.signal.aborted) process.env.KEEP_TEST_FOLDERS = '1';
    return { ...verdict, resumes, stoppedBy };
  } finally {
    for (const cleanUp of cleanUps.reverse()) await Promise.resolve().then(cleanUp).catch(console.error);
  }
}

function commentsASecond({ comments, rounds }: Plan): number {
  return Math.min(Math.max(comments / rounds.length / WRITING_SECONDS, LEAST_A_SECOND), MOST_A_SECOND);
}

async function inflictAll(scene: Scene, plan: Plan, resumes: Resume[]): Promise<undefined> {
  const { traffic, random, projects, anyIssue } = scene;
  const people = seededRandom(plan.seed, 'people');
  const share = plan.comments / plan.rounds.length;
  const gapMs = 1000 / commentsASecond(plan);
  const began = performance.now();
  let [settled, isOver] = [0, false];
  const mayGoOn = () => !isOver && !plan.signal.aborted;

  async function writeUpTo(total: number): Promise<void> {
    for (let dueAt = performance.now(); traffic.count() < total && mayGoOn(); dueAt += people.next() * 2 * gapMs) {
      if (dueAt > performance.now()) await sleep(dueAt - performance.now());
      void (people.next() < 0.01 ? traffic.refusal(anyIssue(people)) : traffic.comment(anyIssue(people)));
      // A real server is slower than these people.
      while (scene.gitea && traffic.underWay() > 3 && mayGoOn())
        dueAt = await sleep(gapMs).then(() => performance.now());
    }
  }

  const tmuxServer = () => scene.stack.tmux.run('display-message', '-p', '#{pid}').catch(() => undefined);

  /** Each fault ends when it is ready to, and the time counts from the last. */
  async function playRound(faults: string[], inflicts: Fault['inflict'][], probe = async () => {}): Promise<void> {
    let from = 0;
    const server = faults.some((name) => FAULTS[name]?.endsTmux) ? undefined : await tmuxServer();
    const outcomes = await Promise.allSettled(
      inflicts.map(async (inflict) => {
        const recover = await inflict(scene);
        from = performance.now();
        await recover();
      }),
    );
    const name = faults.join(' + ');
    // Agents are resumed and lose no comment, so nothing else would show it.
    if (server && server !== (await tmuxServer())) throw new Error(`the tmux server died of "${name}"`);
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
    await probe();
    const due = traffic.written.slice(settled);
    settled += due.length;
    const last = await caughtUp(scene, due, `work to resume after "${name}"`, plan.patienceMs);
    resumes.push({ faults, ms: performance.now() - from });
    const time = `${seconds(performance.now() - from)} s (${last})`;
    plan.report(`${seconds(performance.now() - began)} s, ${traffic.count()} comments. ${name}: caught up in ${time}`);
  }

  async function probe(): Promise<void> {
    await Promise.all([
      traffic.comment(anyIssue(), 'webhook'),
      traffic.comment(anyIssue(), 'lost'),
      traffic.refusal(anyIssue(), 'webhook'),
    ]);
  }

  try {
    let writing = Promise.resolve();
    for (const [index, faults] of plan.rounds.entries()) {
      Object.assign(scene, projects[Math.floor(index / ROUNDS_IN_A_PROJECT) % projects.length]);
      // People may fall one round behind, and make up for that in a slow one.
      const behind = writing;
      writing = behind.then(() => writeUpTo(share * (index + 1)));
      await sleep(100 + random.next() * 400);
      const inflicts = faults.map((name) => FAULTS[name].inflict);
      await playRound(faults, inflicts, probe);
      await behind;
    }
    await writing;
  } finally {
    isOver = true;
  }
  await scene.wait('the last comments to be written', () => traffic.underWay() === 0);
  await caughtUp(scene, traffic.written.slice(settled), 'the last comments', plan.patienceMs);
  await playRound(['lose the wakes'], [loseWakes]);
  // A repeat would come after its original.
  await sleep(2000);
}

export const seconds = (ms: number) => (ms / 1000).toFixed(1);

/** Every service has done its part for what is `due`, the poller and the API included. Returns the slowest part. */
async function caughtUp(scene: Scene, due: Written[], what: string, patienceMs: number): Promise<string> {
  const { stack, traffic, logged, wait } = scene;
  const comments = due.filter(({ kind }) => kind === 'comment');
  const refusals = due.filter(({ kind }) => kind === 'refusal').map(({ ref, url }) => ({ ref, text: url }));
  const answers = scene.errands.slice(-1).map(({ ref, answer }) => ({ ref, text: answer }));
  async function arePosted(expected: typeof answers): Promise<boolean> {
    const posts = await postedOn(allIssues(scene).filter(({ ref }) => expected.some((each) => each.ref === ref)));
    return expected.every(({ text }) => posts.some(({ body }) => body.includes(text)));
  }
  const parts = {
    deliveries: () => traffic.missing(comments).length === 0,
    errands: () => arePosted(answers),
    notices: () => arePosted(refusals),
    'event log': () => comments.every(({ nodeId }) => logged.has(nodeId)),
    API: async () => (await stack.api('/sessions')).status === 200,
  };
  const deadline = Date.now() + patienceMs;
  let [last, longest] = ['', -1];
  for (const [name, isDone] of Object.entries(parts)) {
    const from = Date.now();
    await wait(`${what} (${name})`, isDone, deadline - from);
    if (Date.now() - from > longest) [last, longest] = [name, Date.now() - from];
  }
  return last;
}

const allIssues = ({ projects, visited }: Scene) => [...projects.flatMap(({ issues }) => issues), ...visited];

async function gatherEvidence(scene: Scene): Promise<Evidence> {
  const { stack, traffic, errands, projects } = scene;
  // Or it could rotate the log while that is read.
  await stack.services.kill('audit', 'SIGTERM');
  const pulls = projects.flatMap(({ repo, origin }) =>
    repo.pulls.map(async ({ url, pull: { branch } }) => ({
      ...{ url, branch: `${repo.fullName}:${branch}` },
      content: await readFromOrigin(origin.path, branch, 'errand'),
    })),
  );
  return {
    written: traffic.written,
    errands,
    sessions: allIssues(scene).map(({ ref }) => ref),
    pulls: await Promise.all(pulls),
    runs: stack.agents.runs(),
    posted: await postedOn(allIssues(scene)),
    submits: stack.agents.submits(),
    eventLog: readEventLog(stack.eventLog),
  };
}

async function postedOn(issues: Scene['issues']): Promise<Evidence['posted']> {
  const lists = issues.map(async (issue) => (await issue.posted()).map(({ body }) => ({ ref: issue.ref, body })));
  return (await Promise.all(lists)).flat();
}
