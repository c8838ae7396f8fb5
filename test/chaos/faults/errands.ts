import { setTimeout as sleep } from 'node:timers/promises';
import { teach } from '../../support/agent/hooked-harness.ts';
import type { IssueHandle } from '../../support/github/issue-handle.ts';
import type { Errand } from '../check-errands.ts';
import type { Scene } from '../scene.ts';
import type { Fault } from './fault.ts';

// Faults that strike while an agent is on an errand: a turn that a comment asks for, and that ends with an answer.

function newErrand({ errands }: Scene, { ref }: IssueHandle): Errand {
  errands.push({ ref, answer: `Errand ${errands.length + 1} is done.`, approvals: [] });
  return errands.at(-1);
}

const send = ({ stack, errands }: Scene, issue: IssueHandle, errand: Errand, steps) =>
  issue.comment(teach(stack.logDir, `(errand ${errands.length})`, ...steps, { say: errand.answer }));

const postWith = (issue: IssueHandle, ...texts: string[]) =>
  issue.posted().find(({ body }) => texts.every((text) => body.includes(text)));

/** The service dies twice: as a request is on its way to the ticket, and as an answer is on its way back. */
const killDuringRequest =
  (name: string): Fault['inflict'] =>
  async (scene) => {
    const { stack, random, wait } = scene;
    const issue = random.pick(scene.hooked);
    const errand = newErrand(scene, issue);
    const number = scene.errands.length;
    errand.approvals = random
      .shuffle(['allow', 'deny'] as const)
      .map((verb, step) => ({ verb, command: `true errand ${number} step ${step}` }));
    const [first, second] = errand.approvals;

    async function answer(approval: typeof first): Promise<void> {
      const request = () => postWith(issue, 'The agent asks', approval.command);
      await wait(`the request for "${approval.command}"`, request);
      approval.answeredAt = Date.now();
      const code = /request `(\w+)`/.exec(request().body)[1];
      await issue.comment(`the-loop ${approval.verb} ${code}`);
    }

    const steps = errand.approvals.map(({ command }) => ({ approve: command }));
    await send(scene, issue, errand, steps);
    await wait('the errand to begin', () => scene.heard.has(`(errand ${number})`));
    await sleep(random.next() * 150);
    await stack.services.kill(name);
    await scene.startService(name);
    await answer(first);
    await wait('the second request', () => postWith(issue, 'The agent asks', second.command));
    const answering = answer(second);
    await sleep(random.next() * 60);
    await stack.services.kill(name);
    return () => Promise.all([answering, scene.startService(name)]);
  };

/** Holds a step of `the-loop pr` at its worst moment. */
type Hold = (scene: Scene) => { isReached(): boolean; release(): void };

const holdPush: Hold = ({ origin }) => {
  origin.arm();
  return { isReached: origin.isSprung, release: origin.release };
};

/** GitHub has opened the pull request, and has not said so yet. */
const holdCreation: Hold = ({ stack, repo }) => {
  const before = repo.pulls.length;
  const release = stack.github.hang({ method: 'POST', path: /\/pulls$/, afterEffect: true });
  return { isReached: () => repo.pulls.length > before, release };
};

/** On an issue of its own, where every comment that is posted also seems to have failed. */
const killDuringProposal =
  (name: string, hold: Hold): Fault['inflict'] =>
  async (scene) => {
    const { stack, repo, wait } = scene;
    const issue = await scene.visit();
    const path = new RegExp(`/${repo.fullName}/issues/${issue.number}/comments$`);
    stack.github.fail({ method: 'POST', path, status: 502, afterEffect: true, times: Infinity });
    await issue.comment('the-loop start');
    await wait('the agent to start', () => scene.logged.has(issue.ref));

    const errand = Object.assign(newErrand(scene, issue), {
      branch: `${repo.fullName}:the-loop/issue-${issue.number}`,
    });
    const commit = `echo '${errand.answer}' > errand && git add errand && git commit -qm Errand`;
    const propose = 'the-loop pr --title Errand --body Why';
    // Only the admin's death reaches the agent, which is told to run the command again.
    const retries = name === 'admin' ? ` || (for i in $(seq 30); do sleep 1; ${propose} && exit; done; false)` : '';
    const { isReached, release } = hold(scene);
    await send(scene, issue, errand, [{ run: `${commit} && ${propose}${retries}` }]);
    await wait('the step to be under way', isReached);
    await stack.services.kill(name);
    release();
    return () => scene.startService(name);
  };

const killEach = (names: string[], during: string, fault: (name: string) => Fault) =>
  Object.fromEntries(names.map((name) => [`kill ${name} during ${during}`, fault(name)]));

const duringRequest = (name: string): Fault => ({ parts: [name, 'agents'], inflict: killDuringRequest(name) });

const duringProposal =
  (hold: Hold) =>
  (name: string): Fault => ({
    // `the-loop pr` fails if any of these is away for long, and this agent would not run it again.
    parts: ['admin', 'dispatcher', 'tmux-runner', 'notifier', 'agents', 'Redis', 'code host', 'new sessions'],
    ...(name === 'notifier' && { isSlow: true }),
    inflict: killDuringProposal(name, hold),
  });

export const ERRAND_FAULTS: Record<string, Fault> = {
  ...killEach(['ingest', 'dispatcher', 'tmux-runner', 'notifier'], 'a request', duringRequest),
  ...killEach(['admin', 'dispatcher', 'tmux-runner'], 'a push', duringProposal(holdPush)),
  ...killEach(['admin', 'dispatcher', 'notifier'], "a pull request's creation", duringProposal(holdCreation)),
};
