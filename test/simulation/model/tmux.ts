import { withNews } from '../../../libs/agents/hooks/news.ts';
import { applyHookRecord, parseHookRecord } from '../../../libs/agents/hooks/records.ts';
import { frame } from '../../../libs/text/marker.ts';
import { Agent } from './agent.ts';
import type { Item, World } from './world.ts';

// The runner's actions, carried out on a model of tmux and of the run's folder.

const SILENCE = 'tmux did not answer';

function probe({ isTmuxSilent }: World, { agent, place }: Item) {
  if (isTmuxSilent) return { state: 'unknown', error: SILENCE };
  if (!agent) return { state: 'absent', hasServer: true };
  const pane = { ...agent.pane, cursor: agent.cursor };
  const occupied = { name: `loop-${place.number}`, pane, panes: [pane] };
  return pane.dead ? { state: 'dead', left: 'dead-pane', ...occupied } : { state: 'live', ...occupied };
}

/** A hook's record stays until the pass has stored what it said, so after a crash it is read again. */
function readTraces(item: Item, { state, tidyUps }) {
  if (!state.agent) return undefined;
  const run = item.runs.get(state.agent.epoch);
  const records = [...(run?.spool ?? [])];
  let { signals } = state.agent;
  for (const record of records)
    signals = withNews(applyHookRecord(signals, parseHookRecord(record.payload, record.at)), record, (text) => text);
  if (records.length > 0) tidyUps.push(() => run.spool.splice(0, run.spool.indexOf(records.at(-1)) + 1));
  const mail = state.batch?.via === 'mailbox' ? (run?.mail.get(state.batch.id)?.state ?? 'none') : undefined;
  return { signals, mail };
}

/** As `delivery/render.ts`. Each part is kept apart as well, so that the checker need not parse our frames. */
function render(item: Item, { state, waiting }, batch) {
  const part = (kind: string, { heading, text }, isLabelled = false) => ({ kind, heading, text, isLabelled });
  if (batch.purpose === 'briefing') {
    if (!item.briefing) return undefined;
    const thread = item.briefing.thread.map((entry) => part('briefing', entry));
    const retold = item.history.map((entry) => part('message', entry, true));
    return { text: frame('', batch.id, 'briefing', ''), parts: [...thread, ...retold] };
  }
  const spoken = waiting.slice(0, batch.size).filter(({ kind }) => kind !== 'start');
  return {
    text: (spoken.length > 0 ? spoken : [batch]).map(({ id }) => frame('', id, 'message', '')).join('\n'),
    parts: spoken.map((message) => part('message', message, message.ordinal <= (state.delivery.redeliverThrough ?? 0))),
  };
}

/** As the one guarded command of `tmux/paste.ts`. A server that does not answer may have run it all the same. */
function guarded(world: World, { agent, abilities }: Item, { pane, batch }, isDue, input) {
  const now = agent?.pane;
  const isStill = !abilities.hasHooks || agent?.cursor.y === pane.cursor.y;
  const isTaken = now?.epoch === pane.epoch && !now.dead && isStill && isDue(now) && !isLost(world);
  if (isTaken) input();
  if (world.isTmuxSilent) return { outcome: 'failed', error: SILENCE };
  if (isTaken) return { outcome: 'pasted' };
  if (now?.epoch !== pane.epoch) return { outcome: now ? 'stale' : 'absent' };
  if (now.batch === batch.id && !isDue(now)) return { outcome: 'duplicate' };
  if (now.dead) return { outcome: 'dead' };
  if (now.seq >= batch.seq && now.batch !== batch.id) return { outcome: 'ahead', seq: now.seq };
  world.reach('the pane changes between a look and a paste');
  return { outcome: 'changed' };
}

function isLost(world: World): boolean {
  return world.isTmuxSilent && world.serial() % 2 === 0;
}

function killSession(world: World, item: Item, { pid }) {
  if (item.agent?.pane.pid === pid && !isLost(world)) {
    item.agent.end('runner');
    item.agent = undefined;
  }
  return world.isTmuxSilent ? { outcome: 'unknown', error: SILENCE } : { outcome: 'ok', lines: [] };
}

const ACTIONS = {
  find(world, item, pass) {
    const found = pass.state.home.tmuxName ? probe(world, item) : { state: 'absent', hasServer: false };
    return { found, traces: found.state === 'unknown' ? undefined : readTraces(item, pass) };
  },
  observe(world, item, pass, { agent }) {
    const { found, traces } = ACTIONS.find(world, item, pass);
    if (found.state !== 'live' || found.pane.epoch !== agent.epoch) return { found, traces };
    const live = { pane: found.pane, paneCount: 1, observation: item.agent.observation, mail: traces.mail };
    return { found, traces, live };
  },
  'claim-name': (world, item) => ({
    slug: 'slug',
    tmuxName: `loop-${item.place.number}`,
    occupant: probe(world, item),
  }),
  'free-name'(world, item, _, { pane }) {
    killSession(world, item, pane);
    return { after: probe(world, item) };
  },
  'prepare-folder'(world, { record }, { state }) {
    const isStillWanted = record.generation === state.generation && record.session.status !== 'closed';
    if (world.badCheckouts === 0) return { outcome: 'given', cwd: '/work', isStillWanted };
    world.badCheckouts -= 1;
    return { outcome: 'failed', error: 'the clone failed', isStillWanted };
  },
  'prepare-run'(world, item, pass, { batch, resume }) {
    const prompt = render(item, pass, batch);
    if (!prompt) return { run: { error: 'the briefing is missing' } };
    const command = item.abilities.submitDelayMs ? { promptVia: 'paste' } : { promptVia: 'argv', prompt };
    return { run: { conversationId: resume ?? world.newId(), tokenHash: 'hash', command } };
  },
  'create-session'(world, item, _, { agent, batch, command }) {
    const isTaken = item.agent !== undefined;
    if (item.agent?.isAlive) world.show(item, { is: 'spawned', run: agent.epoch });
    if (!isTaken && !isLost(world)) {
      const fence = batch.via === 'argv' ? { seq: batch.seq, batch: batch.id } : { seq: batch.seq - 1, batch: '' };
      item.agent = new Agent(world, item, agent, fence, command.prompt);
      item.runs.set(agent.epoch, item.agent);
    }
    if (world.isTmuxSilent) return { outcome: 'unknown', error: SILENCE };
    return isTaken ? { outcome: 'name-taken' } : { outcome: 'ok', lines: [] };
  },
  'settle-pane': () => ({}),
  paste(world, item, pass, action) {
    const { batch, submit } = action;
    const prompt = render(item, pass, batch);
    if (!prompt) return { outcome: 'failed', error: 'the briefing is missing' };
    const isDue = ({ seq }) => seq < batch.seq;
    return guarded(world, item, action, isDue, () => {
      Object.assign(item.agent.pane, { seq: batch.seq, batch: batch.id, enters: Number(submit) });
      item.agent.type(prompt, submit);
    });
  },
  'press-enter'(world, item, _, action) {
    const nth = action.pane.enters + 1;
    const isDue = ({ batch, enters }) => batch === action.batch.id && enters < nth;
    return guarded(world, item, action, isDue, () => {
      item.agent.pane.enters = nth;
      item.agent.type(undefined, true);
    });
  },
  'open-mail': (_, item, pass, { batch }) => render(item, pass, batch),
  'post-mail'(_, item, __, { agent, batch, text }) {
    item.runs.get(agent.epoch).mail.set(batch.id, { state: 'queued', parts: text.parts });
  },
  'withdraw-mail'(world, item, _, { agent, batch }) {
    const { mail } = item.runs.get(agent.epoch);
    if ((mail.get(batch.id)?.state ?? 'queued') !== 'queued') return 'too-late';
    mail.delete(batch.id);
    world.reach('mail is withdrawn');
    return 'withdrawn';
  },
  'answer-dialog': (_, item, __, { agent, dialog, ruling }) => item.runs.get(agent.epoch)?.answer(dialog.id, ruling),
  'end-agent'(world, item, _, { ours }) {
    if (item.agent?.pane.pid === ours.pane.pid) item.agent.end('runner');
    return world.isTmuxSilent ? 'survived' : 'ended';
  },
  'clear-away'(world, item, pass, { ours, session }) {
    const killed = ours && session === 'kill' ? killSession(world, item, ours.pane) : undefined;
    return { killed, traces: readTraces(item, pass) };
  },
};

export function carryOut(world: World, item: Item, pass, action) {
  if (!(action.kind in ACTIONS)) throw new Error(`the model has no reason for ${action.kind}`);
  return ACTIONS[action.kind](world, item, pass, action);
}
