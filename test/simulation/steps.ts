import { dispatch } from './model/dispatcher.ts';
import { lookUp, notify, propose, push } from './model/errands.ts';
import { accept, closeOrReopen, edit, MAINTAINER, OUTSIDER, poll, REVIEWER, write } from './model/platform.ts';
import { admit, crash, run } from './model/runner.ts';
import type { Item, World } from './model/world.ts';

/** `choice` picks among what the step could do, such as which webhook arrives. 0 is the plainest. */
export type Step = [name: string, item: number, choice: number];

/** False when it cannot happen now. Such a step is not counted, and a replay passes over it. */
type Act = (world: World, item: Item, choice: number) => unknown;

const nth = (all, choice: number) => all[choice % all.length];
const PAUSES_MS = [1000, 100, 300, 1000, 3000, 3000, 10_000, 10_000, 40_000, 400_000, 2_000_000];

const command =
  (name: string): Act =>
  (world, item, choice) =>
    write(world, item, nth([MAINTAINER, MAINTAINER, REVIEWER, MAINTAINER, OUTSIDER], choice), name, choice % 4 === 1);

/** Mostly of the newest request, but also of older ones and of another ticket's. */
const answer =
  (verb: (request, choice: number) => string): Act =>
  (world, item, choice) => {
    const { requests } = choice % 11 === 10 ? nth(world.items, item.index + 1) : item;
    const request = requests.at(choice % 5 === 4 ? -2 : -1);
    if (!request || (request.isAnswered && choice % 13 > 0)) return false;
    request.isAnswered = true;
    write(world, item, nth([MAINTAINER, REVIEWER, MAINTAINER, OUTSIDER], choice), verb(request, choice));
  };

const whileAlive =
  (act: (agent, choice: number, world: World, item: Item) => unknown): Act =>
  (world, item, choice) =>
    item.agent?.isAlive === true && act(item.agent, choice, world, item);

const inTurn = (act): Act => whileAlive((agent, ...rest) => agent.doing === 'working' && act(agent, ...rest));

const webhook =
  (act): Act =>
  (world, item, choice) =>
    item.webhooks.length > 0 && act(world, item, choice % item.webhooks.length);

function stopNumber(wanted: number) {
  let stops = 0;
  return () => stops++ === wanted;
}

/** Just before or just after one that cannot be taken back. */
const aroundAnAct = (choice: number) => (stop: string) =>
  stop === nth(['between storing and acting', 'between acting and storing'], choice);

function serveAll(world: World, item: Item): boolean {
  const webhooks = item.webhooks.splice(0);
  for (const each of webhooks) accept(world, item, each);
  let hasMoved = webhooks.length > 0;
  while ([lookUp, notify, push, propose, dispatch].filter((serve) => serve(world, item)).length > 0) hasMoved = true;
  return hasMoved;
}

/** Everything between the platform and the agent takes a turn, with no time passing. */
export function catchUp(world: World, item: Item): boolean {
  return [serveAll, run, admit, run, serveAll].filter((service) => service(world, item)).length > 0;
}

/** Each with its usual weight. */
export const STEPS: Record<string, [weight: number, act: Act]> = {
  comment: [10, (world, item, choice) => write(world, item, nth([MAINTAINER, REVIEWER], choice))],
  'outsider comments': [2, (world, item) => write(world, item, OUTSIDER)],
  edit: [
    4,
    (world, item, choice) => {
      const comment = item.comments.filter(({ command }) => !command).at(-1 - (choice % 3));
      return comment !== undefined && edit(world, item, comment);
    },
  ],
  start: [3, command('start')],
  stop: [0.4, command('stop')],
  cleanup: [0.2, command('cleanup')],
  pause: [0.7, command('pause')],
  resume: [1.5, command('resume')],
  interrupt: [1, command('interrupt')],
  'close or reopen': [2, (world, item, choice) => (!item.isOpen || choice % 7 === 0) && closeOrReopen(world, item)],
  allow: [40, answer(({ code }, choice) => `allow ${code}${choice % 7 === 6 ? ' always' : ''}`)],
  deny: [10, answer(({ code }) => `deny ${code}`)],
  answer: [8, answer(({ code }) => `answer ${code} 1`)],
  'allow with no code': [8, answer(() => 'allow')],

  webhook: [12, webhook((world, item, at) => accept(world, item, item.webhooks.splice(at, 1)[0]))],
  'webhook, to come again': [2, webhook((world, item, at) => accept(world, item, item.webhooks[at]))],
  'webhook is lost': [2, webhook((_, item, at) => item.webhooks.splice(at, 1))],
  poll: [3, poll],
  dispatch: [25, dispatch],
  'read the thread': [6, lookUp],
  notify: [8, notify],
  push: [4, (world, item, choice) => push(world, item, choice % 4 === 3)],
  propose: [4, propose],
  admit: [8, admit],
  'runner goes a little way': [25, (world, item, choice) => run(world, item, stopNumber(choice % 10))],
  'runner goes up to an act': [25, (world, item, choice) => run(world, item, aroundAnAct(choice))],
  'runner goes all the way': [10, (world, item) => run(world, item)],
  'all but the runner catch up': [20, serveAll],
  'catch up': [30, catchUp],
  time: [8, (world, _, choice) => Object.assign(world, { now: world.now + nth(PAUSES_MS, choice) })],

  'agent goes on': [25, whileAlive((agent) => agent.goOn())],
  'agent uses a tool': [15, inTurn((agent) => agent.useTool())],
  'agent asks': [
    25,
    inTurn((agent, choice) => agent.ask(choice % 5 === 4 ? 'question' : 'permission', choice % 2 > 0)),
  ],
  'agent calls open_pr': [
    4,
    inTurn((_, __, world, item) => {
      const call = `pull ${world.serial()}`;
      const action = { verb: 'open-pull', title: call, body: 'A change.' };
      world.show(item, { is: 'pull-asked', call });
      world.enqueue(item, { type: 'operator', requestId: call, actor: 'agent', at: world.now, action });
    }),
  ],
  'person at the terminal': [
    3,
    whileAlive((agent, choice, _, item) => item.abilities.hasHooks && agent.touch(choice % 2 === 0)),
  ],

  'runner crashes': [8, crash],
  'runner crashes at an act': [
    8,
    (world, item, choice) => {
      if (!run(world, item, aroundAnAct(choice))) return false;
      crash(world);
    },
  ],
  'agent is killed': [1.5, whileAlive((agent) => agent.end('signal'))],
  'agent exits': [1.5, whileAlive((agent) => agent.exit())],
  'tmux server dies': [
    0.3,
    (world) => {
      for (const item of world.items) {
        item.agent?.end('signal');
        item.agent = undefined;
      }
    },
  ],
  'tmux falls silent or answers again': [
    5,
    (world, _, choice) =>
      (world.isTmuxSilent || choice % 5 === 0) && Object.assign(world, { isTmuxSilent: !world.isTmuxSilent }),
  ],
  'checkouts fail': [0.3, (world, _, choice) => Object.assign(world, { badCheckouts: 1 + (choice % 4) })],
};
