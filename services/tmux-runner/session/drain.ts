import { randomBytes } from 'node:crypto';
import { withModel } from '../../../libs/agents/model.ts';
import { settingsFor } from '../../../libs/config/settings.ts';
import { isGroup, withLikelyMembers } from '../../../libs/domain/roster.ts';
import { agentOf, batchOf, type SessionState, summaryOf } from '../../../libs/domain/session-state.ts';
import type { Slot } from '../../../libs/domain/slot.ts';
import { AGAIN, type DrainResult } from '../../../libs/queue/drain-lane.ts';
import { tmuxSocketOf } from '../../../libs/runtime/state-paths.ts';
import { readRosters } from '../../../libs/store/rosters.ts';
import type { Versioned } from '../../../libs/store/table.ts';
import { isFetching } from '../delivery/attachments.ts';
import { freshState } from '../lifecycle/end.ts';
import { nextStep } from '../lifecycle/next-step.ts';
import { isAction, type Observed, type Situation, STORED_FIRST } from '../lifecycle/step.ts';
import type { Pass, Runner } from '../runner.ts';
import { carryOut } from './actions.ts';
import { Ledger } from './ledger.ts';

const MESSAGES_PER_PASS = 200;
/** Then other sessions get their turn. */
const PASSES_PER_DRAIN = 10;
const DOWNLOAD_POLL_MS = 200;

/** Moves one session towards the one that its record wants. Safe to repeat, or to be killed in, at any point. */
export async function drainSession(runner: Runner, itemId: string): Promise<DrainResult> {
  const { store, name } = runner;
  let most = MESSAGES_PER_PASS;
  for (let passes = 0; passes < PASSES_PER_DRAIN; passes++) {
    const config = await runner.settledConfig();
    // In this order: the state guards all that is read after it, and no message is newer than the record.
    const [stored, entries, record, slot] = await Promise.all([
      store.sessions.getVersioned(itemId),
      runner.lanes.outbox(name).peek(itemId, most),
      store.records.get(itemId),
      store.slots.getVersioned(itemId),
    ]);
    const wanted = record?.session;
    if (!record || !wanted || (!stored && wanted.runner !== name)) {
      runner.servers.forget(itemId);
      if (!wanted && stored) await forgetSession(runner, itemId, stored);
      return 'done';
    }
    // A close accounts for every waiting message at once: after a reset there is no later pass.
    if (wanted.status === 'closed' && entries.length === most) {
      most *= 10;
      continue;
    }
    const state = stored?.value ?? freshState(record.generation, wanted);
    const socket = tmuxSocketOf(config, summaryOf(state));
    state.home.socket = socket;
    const settings = withModel(settingsFor(config, record.item), wanted.harness, wanted.model);
    const rosters = await readRosters(store, record.item, settings.authorizedUsers.filter(isGroup));
    settings.authorizedUsers = withLikelyMembers(settings.authorizedUsers, rosters);
    const driver = runner.driverFor(settings, state.harness, runner.environment.inherited);
    const waiting = entries.map(({ payload }) => payload);
    const pass: Pass = {
      runner: { ...runner, ...runner.servers.at(socket) },
      itemId,
      record,
      wanted,
      settings,
      driver,
      state,
      waiting,
      tidyUps: [],
    };
    const inFlight = batchOf(state)?.size ?? 0;
    const isCurrent = wanted.status !== 'closed' && wanted.runner === name && state.generation === record.generation;
    const unready = isCurrent ? waiting.findIndex((message, at) => at >= inFlight && isFetching(pass, message)) : -1;
    const ready = unready < 0 ? entries : entries.slice(0, unready);
    pass.waiting = waiting.slice(0, ready.length);
    const next = await takeSteps(pass, new Ledger(pass, ready, stored?.version, slot?.version), slot?.value);
    if (next !== 'reread') return unready < 0 ? next : { againAt: Date.now() + DOWNLOAD_POLL_MS };
  }
  return AGAIN;
}

async function takeSteps(pass: Pass, ledger: Ledger, slotAtStart: Slot | undefined): Promise<DrainResult | 'reread'> {
  const { runner, itemId } = pass;
  let [slot, observed]: [Slot | undefined, Observed?] = [slotAtStart];
  for (;;) {
    const { next, writes, ...after } = nextStep(pass.state, situationOf(pass, slot), observed);
    ({ state: pass.state, waiting: pass.waiting, slot } = after);
    for (const write of writes) ledger.add(write);
    const isToStore = !isAction(next) || STORED_FIRST.includes(next.kind);
    if (isToStore && (await ledger.commit()) === 'conflict') return 'reread';
    if (isAction(next)) {
      observed = await carryOut(pass, next);
      continue;
    }
    if (!agentOf(pass.state) || pass.state.runner !== runner.name) runner.servers.forget(itemId);
    for (const tidyUp of pass.tidyUps) await tidyUp();
    return next;
  }
}

function situationOf({ runner, itemId, record, wanted, settings, driver, waiting }: Pass, slot?: Slot): Situation {
  return {
    ...{ now: Date.now(), newId: randomBytes(6).toString('hex'), itemId, record, wanted, waiting, slot, settings },
    ...{ runner: runner.name, mayStartServer: runner.mayStartServer, maxRetries: runner.config().polling.maxRetries },
    socket: runner.socket,
    abilities: driver && {
      hasHooks: driver.readHooks !== undefined,
      takesMail: driver.mailbox !== undefined,
      canResume: driver.resume !== undefined,
      submitDelayMs: driver.submitDelayMs ?? 0,
    },
  };
}

/** The record no longer has the session, so nothing of it is kept. */
function forgetSession({ store }: Runner, itemId: string, { value, version }: Versioned<SessionState>): Promise<void> {
  return store.write((transaction) => {
    store.sessions.expect(transaction, itemId, version);
    store.sessions.remove(transaction, itemId);
    if (value.home.tmuxName) store.tmuxNames.remove(transaction, value.home.tmuxName.toLowerCase());
  });
}
