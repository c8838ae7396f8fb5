import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { readFromOrigin } from '../support/git.ts';
import { check, type Evidence } from './check.ts';
import { FAULTS, loseWakes } from './faults.ts';
import { seededRandom } from './random.ts';
import { type Scene, type SceneOptions, setScene } from './scene.ts';

export interface Plan extends SceneOptions {
  comments: number;
  faults: string[];
  /** How long to wait for work to resume before the run is given up. */
  patienceMs: number;
  report(line: string): void;
}

export type Result = Awaited<ReturnType<typeof runChaos>>;

const COMMENT_GAP_MS = 25;

export async function runChaos(plan: Plan) {
  const cleanUps: (() => unknown)[] = [];
  try {
    const scene = await setScene(plan, cleanUps);
    const resumes: { fault: string; ms: number }[] = [];
    const stoppedBy = await inflictAll(scene, plan, resumes).catch((error: Error) => error.message);
    return { ...check(await gatherEvidence(scene)), resumes, stoppedBy, disk: scene.disk.kind };
  } finally {
    for (const cleanUp of cleanUps.reverse()) await Promise.resolve().then(cleanUp).catch(console.error);
  }
}

async function inflictAll(scene: Scene, plan: Plan, resumes: { fault: string; ms: number }[]): Promise<undefined> {
  const { traffic, random, issues } = scene;
  const people = seededRandom(plan.seed, 'people');

  async function writeUpTo(total: number): Promise<void> {
    while (traffic.count() < total && !plan.signal.aborted) {
      const issue = people.pick(issues.filter((each) => !scene.spared.includes(each)));
      void (people.next() < 0.01 ? traffic.refusal(issue) : traffic.comment(issue));
      await sleep(people.next() * 2 * COMMENT_GAP_MS);
      // A real server is slower than these people.
      while (scene.gitea && traffic.underWay() > 3 && !plan.signal.aborted) await sleep(COMMENT_GAP_MS);
    }
  }
  async function timeRecovery(fault: string, recover: () => unknown, probe = async () => {}): Promise<void> {
    const from = performance.now();
    await recover();
    await probe();
    await caughtUp(scene, `work to resume after "${fault}"`, plan.patienceMs);
    resumes.push({ fault, ms: performance.now() - from });
    plan.report(`${resumes.length}. ${fault}: caught up in ${((performance.now() - from) / 1000).toFixed(1)} s`);
  }

  for (const [index, fault] of plan.faults.entries()) {
    const writing = writeUpTo((plan.comments * (index + 1)) / plan.faults.length);
    await sleep(100 + random.next() * 400);
    await timeRecovery(fault, await FAULTS[fault](scene), async () => {
      await traffic.comment(random.pick(issues), 'webhook');
      await traffic.comment(random.pick(issues), 'lost');
      await traffic.refusal(random.pick(issues), 'webhook');
    });
    await writing;
  }
  await scene.wait('the last comments to be written', () => traffic.underWay() === 0);
  await caughtUp(scene, 'the last comments', plan.patienceMs);
  await timeRecovery('lose the wakes', await loseWakes(scene));
  // A repeat would come after its original.
  await sleep(2000);
}

/** Every service has done its part for all that is written by now, the poller and the API included. */
async function caughtUp(scene: Scene, what: string, patienceMs: number): Promise<void> {
  const { stack, traffic, issues, visited, errands, wait } = scene;
  const due = [...traffic.written];
  const deadline = Date.now() + patienceMs;
  const part = (name: string, isDone: () => unknown) => wait(`${what} (${name})`, isDone, deadline - Date.now());
  await part('deliveries', () => traffic.missing(due).length === 0);
  await part('errands', async () => {
    const posts = await postedOn([...issues, ...visited].filter(({ ref }) => errands.some((each) => each.ref === ref)));
    return errands.every(({ answer }) => posts.some(({ body }) => body.includes(answer)));
  });
  const refusals = due.filter(({ kind }) => kind === 'refusal');
  await part('notices', async () => {
    const notices = await postedOn(issues.filter((issue) => refusals.some(({ ref }) => ref === issue.ref)));
    return refusals.every(({ url }) => notices.some(({ body }) => body.includes(url)));
  });
  const recent = due.filter(({ kind }) => kind === 'comment').slice(-100);
  await part('event log', () => {
    const tail = readFileSync(stack.eventLog).subarray(-2_000_000).toString().split('\n');
    const successes = tail.filter((line) => line.includes('"dispatch.succeeded"')).join('\n');
    return recent.every(({ nodeId }) => successes.includes(`"${nodeId}"`));
  });
  await part('API', async () => (await stack.api('/sessions')).status === 200);
}

async function gatherEvidence({ stack, traffic, issues, visited, errands, repo, origin }: Scene): Promise<Evidence> {
  const all = [...issues, ...visited];
  const pulls = repo.pulls.map(async ({ url, pull: { branch } }) => ({
    ...{ url, branch },
    content: await readFromOrigin(origin.path, branch, 'errand'),
  }));
  return {
    written: traffic.written,
    errands,
    sessions: all.map(({ ref }) => ref),
    pulls: await Promise.all(pulls),
    runs: stack.agents.runs(),
    posted: await postedOn(all),
    submits: stack.agents.submits(),
    eventLog: readFileSync(stack.eventLog, 'utf8'),
  };
}

async function postedOn(issues: Scene['issues']): Promise<Evidence['posted']> {
  const lists = issues.map(async (issue) => (await issue.posted()).map(({ body }) => ({ ref: issue.ref, body })));
  return (await Promise.all(lists)).flat();
}
