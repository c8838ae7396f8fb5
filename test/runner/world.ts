import { expect } from 'vitest';
import { sessionStateSchema } from '../../libs/domain/session-state.ts';
import { freshState } from '../../services/tmux-runner/lifecycle/end.ts';
import { nextStep } from '../../services/tmux-runner/lifecycle/next-step.ts';
import { isAction, STORED_FIRST } from '../../services/tmux-runner/lifecycle/step.ts';
import { ITEM_ID, message, NAME, NO_ANSWER, NOW, outcomesIn, pane, probeOf, situation, wanted } from './scene.ts';

/** One session with a model of Redis, tmux and its agent. The model checks each action against the truth. */
export class World {
  now = NOW;
  ids = 0;
  record = { ...situation().record };
  wanted = wanted();
  stored;
  slot;
  accepted = [];
  outbox = [];
  outcomes = [];
  /** The pane, with what its agent is doing and what its hooks have said. */
  run;
  signals = new Map();
  mail = new Map();
  isSilent = false;
  /** Each message as an agent got it. */
  heard = [];

  constructor(abilities) {
    this.abilities = abilities;
    this.accept('start');
  }

  accept(kind) {
    const next = message(this.accepted.length + 1, { kind, generation: this.record.generation });
    this.accepted.push(next);
    this.outbox.push(next);
  }

  get isLive() {
    return this.run !== undefined && !this.run.pane.dead;
  }

  /** The agent's tool call hands it waiting mail, and the end of its turn proves that it has read it. */
  become(doing) {
    if (!this.isLive || !this.abilities.hasHooks) return;
    for (const mail of this.mail.values()) {
      if (mail.epoch !== this.run.pane.epoch) continue;
      if (mail.state === 'taken') mail.state = 'read';
      if (mail.state !== 'queued' || doing !== 'working') continue;
      mail.state = 'taken';
      this.heard.push(...mail.members);
    }
    this.run.doing = doing;
  }

  /** Takes passes until the session rests, or the runner is killed after so many actions. */
  drain(actionsLeft = Number.POSITIVE_INFINITY) {
    for (let passes = 0; passes < 30; passes++) {
      let state = this.stored ?? freshState(this.record.generation, this.wanted);
      let [waiting, slot, observed, writes] = [[...this.outbox], this.slot, undefined, []];
      for (;;) {
        const { now, record, abilities } = this;
        const given = situation({
          now,
          record,
          abilities,
          waiting,
          slot,
          wanted: this.wanted,
          newId: `id${++this.ids}`,
        });
        const before = JSON.stringify([state, given, observed]);
        const step = nextStep(state, given, observed);
        expect(JSON.stringify([state, given, observed])).toBe(before);
        ({ state, waiting, slot } = step);
        writes.push(...step.writes);
        if (!isAction(step.next) || STORED_FIRST.includes(step.next.kind)) {
          this.stored = sessionStateSchema.parse(state);
          expect(this.stored).toEqual(state);
          [this.outbox, this.slot] = [[...waiting], slot];
          this.outcomes.push(...outcomesIn(writes.splice(0)));
        }
        if (step.next === 'reread') break;
        if (!isAction(step.next) || actionsLeft-- === 0) return;
        observed = { ...step.next, result: this.carryOut(step.next, state) };
        if (actionsLeft-- === 0) return;
      }
    }
    throw new Error('the session never came to rest');
  }

  carryOut(action, state) {
    const { run } = this;
    const { batch } = action;
    const found = this.isSilent ? NO_ANSWER : probeOf(run && { ...run.pane });
    const traces = state.agent && {
      signals: structuredClone(this.signals.get(state.agent.epoch)),
      mail: state.batch?.via === 'mailbox' ? (this.mail.get(state.batch.id)?.state ?? 'none') : undefined,
    };
    switch (action.kind) {
      case 'find':
        return { found, traces };
      case 'observe': {
        const isOurs = found.state === 'live' && run.pane.epoch === action.agent.epoch;
        const live = isOurs && { pane: found.pane, paneCount: 1, observation: { state: run.doing }, mail: traces.mail };
        return { found, traces, live: live || undefined };
      }
      case 'claim-name':
        return { slug: '7', tmuxName: NAME, occupant: found };
      case 'free-name':
        expect(this.isLive, 'a live agent is cleared away').toBe(false);
        this.run = undefined;
        return { after: probeOf() };
      case 'prepare-folder':
        return { outcome: 'given', cwd: '/work', isStillWanted: true };
      case 'prepare-run':
        return {
          run: { conversationId: 'talk', tokenHash: 'hash', command: { argv: [], env: {}, promptVia: 'argv' } },
        };
      case 'create-session':
        expect(run, 'a session is spawned over').toBeUndefined();
        expect([this.stored.phase, this.slot.status]).toEqual(['intended', 'granted']);
        this.run = { pane: pane({ epoch: action.agent.epoch, owner: ITEM_ID, seq: 0 }), doing: 'idle' };
        this.prompt(batch);
        return { outcome: 'ok', lines: [] };
      case 'settle-pane':
        return {};
      case 'paste':
        expect([this.isLive, run.doing], 'only an idle agent is pasted into').toEqual([true, 'idle']);
        this.prompt(batch);
        return { outcome: 'pasted' };
      case 'open-mail':
        return 'text';
      case 'post-mail':
        return this.mail.set(batch.id, { state: 'queued', epoch: run.pane.epoch, members: this.membersOf(batch) });
      case 'withdraw-mail':
        expect(this.mail.get(batch.id)?.state ?? 'queued').toBe('queued');
        this.mail.delete(batch.id);
        return 'withdrawn';
      case 'end-agent':
        run.pane.dead = true;
        return 'ended';
      case 'clear-away':
        if (action.session !== 'keep') this.run = undefined;
        return { killed: action.session === 'kill' ? { outcome: 'ok', lines: [] } : undefined, traces };
      default:
        throw new Error(`the model has no reason for ${action.kind}`);
    }
  }

  /** From what is stored, since that is all that a restarted runner would know. */
  membersOf(batch) {
    expect(this.stored.batch.id).toBe(batch.id);
    expect(this.wanted.status).not.toBe('closed');
    const members = this.outbox.slice(0, batch.size).filter(({ kind }) => kind !== 'start');
    return members.map(({ id, ordinal }) => ({
      id,
      ordinal,
      isLabelled: ordinal <= (this.stored.delivery.redeliverThrough ?? 0),
    }));
  }

  prompt(batch) {
    const { pane } = this.run;
    expect(batch.seq).toBeGreaterThan(pane.seq);
    Object.assign(pane, { seq: batch.seq, batch: batch.id });
    const members = this.membersOf(batch);
    this.heard.push(...members);
    if (!this.abilities.hasHooks) return;
    this.signals.set(pane.epoch, { turn: 'running', at: this.now, receipts: [members.at(-1)?.id ?? batch.id] });
    this.run.doing = 'working';
  }
}
