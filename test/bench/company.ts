import { deepStrictEqual, equal, ok } from 'node:assert';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse, stringify } from 'yaml';
import { connectWorker } from '../../libs/store/connect.ts';
import { keys } from '../../libs/store/keys.ts';
import { lightAgent } from '../support/agent/light-agent.ts';
import { createStack, LABEL, type Stack } from '../support/stack.ts';
import { privateTmux } from '../support/tmux.ts';
import { until } from '../support/until.ts';
import { now, printFigure } from './figures.ts';

const SLOTS_EACH = 10;
const SENDERS = 20;
const WEIGHED_COMMENTS = 500;

type Issue = ReturnType<Stack['repo']['openIssue']>;
type Redis = ReturnType<typeof connectWorker>;

/** Work items on two runners, heard by webhook and by poll. Each gets a start and a comment, and a tenth are woken again. */
export async function serveCompany({ items = 2000, repositories = 100, pollSeconds = 90 } = {}) {
  const names = Array.from({ length: repositories }, (_, index) => `acme/app-${index}`);
  const stack = await createStack({
    mode: 'services',
    config: {
      runner: { name: 'north' },
      polling: { enabled: true, sources: [{ repos: names }] },
      routing: { maxLiveSessions: SLOTS_EACH },
    },
  });
  const southTmux = privateTmux(join(stack.dir, 'south'));
  const redis = connectWorker(stack.redis.url);
  try {
    const repos = names.map((name) => stack.github.createRepo(name));
    const agents = await startTwoRunners(stack, southTmux.socket);
    await until('the first poll', async () => (await redis.hlen(keys.polls)) === repositories, 120_000);
    const issues = Array.from({ length: items }, (_, at) => repos[at % repositories].openIssue({ labels: [LABEL] }));
    const [bytesBefore, commandsBefore, start] = [await storedBytes(redis), await commandsRun(redis), now()];

    const woken = issues.filter((_, at) => at % 10 === 0);
    const total = 2 * items + woken.length;
    const allAsleep = () =>
      until('every agent to hibernate', () => isAsleep(redis).then((is) => is || sleep(500, false)), 3_600_000);
    await inTurns(issues, async (issue) => {
      await say(stack, issue, 'the-loop start');
      await say(stack, issue, `(first for ${issue.ref})`);
    });
    await allAsleep();
    await inTurns(woken, (issue) => say(stack, issue, `(second for ${issue.ref})`));
    await allAsleep();
    const [seconds, commands] = [(now() - start) / 1000, (await commandsRun(redis)) - commandsBefore];

    function check() {
      const conversations = agents.flatMap((agent) => agent.conversations());
      const expected = issues.map(({ ref }, at) => [
        ref,
        [`(first for ${ref})`, ...(at % 10 === 0 ? [`(second for ${ref})`] : [])],
      ]);
      equal(conversations.length, items, 'one conversation for each work item');
      deepStrictEqual(new Map(conversations.map(({ ref, heard }) => [ref, heard])), new Map(expected as never));
      equal(stack.events('dispatch.succeeded').length, total, 'deliveries in the event log');
      for (const agent of agents) ok(agent.mostLive() <= SLOTS_EACH, `${agent.mostLive()} agents ran on one runner`);
    }
    await until('the event log', () => stack.events('dispatch.succeeded').length >= total);
    check();
    printFigure({
      measure: `${items} work items in ${repositories} repositories, on two runners of ${SLOTS_EACH} slots`,
      measured: `${total} messages in ${seconds.toFixed(0)} s; at most ${agents.map((agent) => agent.mostLive()).join(' and ')} agents`,
      goal: 'each once, in its own conversation',
      met: true,
    });
    printFigure({ measure: 'Redis commands for each of those messages', measured: (commands / total).toFixed(0) });
    printFigure({
      measure: 'In Redis for each of those work items',
      measured: `${((await storedBytes(redis)) - bytesBefore) / items} bytes`.replace(/\.\d+/, ''),
    });

    if (pollSeconds > 0) await watchPolling(stack, names, pollSeconds);
    check();
    await weighComments(stack, redis, issues[1]);
  } finally {
    redis.disconnect();
    await stack.services.killAll();
    await southTmux.stop();
    await stack.close();
  }
}

async function startTwoRunners(stack: Stack, southSocket: string) {
  const [north, south] = ['north', 'south'].map((name) => lightAgent(join(stack.logDir, name)));
  stack.configure({ routing: north.routing });
  const config = parse(readFileSync(stack.configFile, 'utf8'));
  Object.assign(config, { runner: { name: 'south' }, state: { root: join(stack.dir, 'south') } });
  Object.assign(config.routing, { harnesses: south.routing.harnesses });
  config.routing.tmux.socket = southSocket;
  const file = join(stack.dir, 'south.yaml');
  writeFileSync(file, stringify(config));
  await Promise.all([stack.start(), stack.services.start('tmux-runner#2', { THE_LOOP_CLI_CONFIG: file })]);
  await until('both runners', async () => (await stack.api('/runners')).body.length === 2);
  return [north, south];
}

async function say({ github }: Stack, issue: Issue, text: string) {
  await github.deliver((await issue.comment(text, { webhook: false })).delivery, { untilAccepted: true });
}

async function inTurns(issues: Issue[], act: (issue: Issue) => Promise<unknown>) {
  const rest = issues.values();
  const sender = async () => {
    for (const issue of rest) await act(issue);
  };
  await Promise.all(Array.from({ length: SENDERS }, sender));
}

/** No slot is held or wanted, and no message is on its way to one. */
async function isAsleep(redis: Redis) {
  if ((await redis.hlen(keys.slots)) > 0) return false;
  const lists = await redis.keys(keys.laneList('*', '*'));
  return !lists.some((key) => /:(inbox|lookups|outbox):/.test(key)) && (await redis.hlen(keys.slots)) === 0;
}

/** Those inside scripts included. */
async function commandsRun(redis: Redis) {
  const calls = [...(await redis.info('commandstats')).matchAll(/:calls=(\d+)/g)];
  return calls.reduce((sum, [, count]) => sum + Number(count), 0);
}

/** Without the notices that GitHub's allowance holds back, and the log's lines on their way to its file. */
async function storedBytes(redis: Redis) {
  const lasting = (await redis.keys('*')).filter((key) => !/:(notices|audit)(:|$)/.test(key));
  const sizes = await Promise.all(lasting.map((key) => redis.memory('USAGE', key, 'SAMPLES', 0)));
  return sizes.reduce((sum, size) => sum + (size ?? 0), 0);
}

/** The worst time for the limit on requests a minute: every session has just been heard from, so all are active. */
async function watchPolling({ github, api }: Stack, names: string[], seconds: number) {
  github.limitRequests();
  const from = github.requests.length;
  await sleep(seconds * 1000);
  const reads = github.requests.slice(from).filter(({ method }) => method === 'GET');
  const looks = names.map((name) => reads.filter(({ path }) => path === `/repos/${name}/issues/comments`).length);
  const charged = reads.filter(({ status }) => status !== 304).length;
  printFigure({
    measure: `Polling them for ${seconds} s afterwards, all active, while notices are posted`,
    measured:
      `${reads.length} reads, ${charged} charged; at most ${github.spent.mostPoints} points a minute; ` +
      `${Math.min(...looks)} to ${Math.max(...looks)} looks at each repository`,
    goal: 'none refused, none left out',
    met: github.spent.refused === 0 && Math.min(...looks) > 0,
  });
  for (const warning of (await api('/status')).body.warnings) printFigure({ measure: '`status`', measured: warning });
}

async function weighComments(stack: Stack, redis: Redis, issue: Issue) {
  await say(stack, issue, 'the-loop pause');
  await stack.logged('session.paused', { work_item: issue.ref });
  const count = (type: string) => stack.events(type, { work_item: issue.ref }).length;
  const [before, delivered] = [await storedBytes(redis), count('dispatch.succeeded')];
  const list = () => redis.keys(keys.laneList('outbox', '*'));
  for (let at = 0; at < WEIGHED_COMMENTS; at++) await say(stack, issue, `Comment ${at} `.padEnd(200, 'and more '));
  await until('them to wait', async () => (await redis.llen((await list())[0])) >= WEIGHED_COMMENTS);
  const waiting = (await storedBytes(redis)) - before;
  await say(stack, issue, 'the-loop resume');
  await until('them to arrive', () => count('dispatch.succeeded') >= delivered + WEIGHED_COMMENTS, 120_000);
  const each = (bytes: number) => `${Math.round(bytes / WEIGHED_COMMENTS)} bytes`;
  printFigure({
    measure: `In Redis for each of ${WEIGHED_COMMENTS} comments of 200 characters in one session`,
    measured: `${each(waiting)} while it waits, ${each((await storedBytes(redis)) - before)} once delivered`,
  });
}
