import type { Policy } from '../../domain/process/requests.ts';
import type { ProcessState, Visit } from '../../domain/process/state.ts';
import type { Pushed } from '../../domain/process/work.ts';
import { type GraphNode, nodeNamed, PATH, positionOf } from '../graph.ts';
import { isSkipped } from '../state.ts';
import { standingText } from '../words/assignment.ts';
import { failedChecksText, requestText } from '../words/request.ts';
import { needsApproval } from './risk.ts';
import {
  approvalsOf,
  checksOf,
  contentOf,
  FINAL_GATE,
  isApproved,
  isUnreviewed,
  lacksSignOff,
  SIGN_OFF,
} from './standing.ts';
import type { ProcessOutput } from './types.ts';

type Audit = Extract<ProcessOutput, { type: 'audit' }>;
type Alert = Extract<ProcessOutput, { type: 'alert' }>;

/** One step in the making: a private copy of the state, the outputs so far, and the moves between nodes. */
export class Walk {
  readonly state: ProcessState;
  readonly outputs: ProcessOutput[] = [];
  /** From this step's look at the remote, if it had one. */
  since: Pushed['since'] = {};

  constructor(
    state: ProcessState,
    readonly policy: Policy,
    readonly at: number,
  ) {
    this.state = structuredClone(state);
  }

  get node(): GraphNode {
    return nodeNamed(this.state.node);
  }

  get visit(): Visit {
    return this.visitOf(this.state.node);
  }

  /** How far the work has got, even while it is back at an earlier gate. */
  get frontier(): number {
    return positionOf(this.state.returnTo ?? this.state.node);
  }

  visitOf(id: string): Visit {
    this.state.visits[id] ??= { attempts: 0, enteredAt: this.at, forced: false, blocks: 0, rounds: [] };
    return this.state.visits[id];
  }

  audit(event: Audit['event'], fields: Audit['fields'] = {}): void {
    this.outputs.push({ type: 'audit', event, fields: { node: this.state.node, ...fields } });
  }

  comment(text: string, alert?: Alert['event']): void {
    this.outputs.push({ type: 'comment', text });
    if (alert) this.outputs.push({ type: 'alert', event: alert });
  }

  tellAgent(text: string): void {
    this.outputs.push({ type: 'assignment', node: this.state.node, text });
  }

  park(reason: NonNullable<ProcessState['parked']>['reason']): void {
    if (this.state.parked?.reason === reason) return;
    this.state.parked = { reason, since: this.at };
    this.audit('graph.parked', { reason });
    this.tellAgent(standingText(this.state, this.policy));
  }

  /** `again` keeps the rounds of review that the node has had. */
  enter(id: string, how?: 'again'): void {
    const { state, policy } = this;
    const { attempts = 0, rounds = [], reviewed, roundsEndedBy } = state.visits[id] ?? {};
    const kept = how === 'again' && { rounds, reviewed, roundsEndedBy };
    state.node = id;
    state.parked = undefined;
    state.visits[id] = { attempts: attempts + 1, enteredAt: this.at, forced: false, blocks: 0, rounds: [], ...kept };
    const { node } = this;
    if (node.actor === 'agent') this.tellAgent(standingText(state, policy));
    else if (node.approves) this.#seekApproval();
    else if (node.actor === 'human') {
      this.outputs.push({ type: 'checklist' }, { type: 'alert', event: 'decision-pending' });
      this.park('selection');
    } else if (id === 'complete') {
      this.audit('graph.completed');
      this.tellAgent(standingText(state, policy));
      this.outputs.push({ type: 'alert', event: 'work-item-complete' });
    }
  }

  leave(outcome: Visit['outcome'], by?: string): void {
    Object.assign(this.visit, { outcome, by, exitedAt: this.at });
    this.#goOn();
  }

  /** Enters a node out of turn. Whatever was passed, approved or signed from there on has to be earned again. */
  jumpTo(id: string): void {
    const { state } = this;
    for (const [other, visit] of Object.entries(state.visits))
      if (positionOf(other) >= positionOf(id) && visit.outcome !== 'changes-requested')
        Object.assign(visit, { outcome: undefined, by: undefined });
    const ahead = PATH.slice(positionOf(id)).flatMap((node) => (node.signOff ? SIGN_OFF : node.id));
    state.approvals = state.approvals?.filter(({ gate }) => !ahead.includes(gate));
    state.returnTo = undefined;
    delete state.skips[id];
    this.enter(id);
  }

  /** Moves back or on, as the work and what people have said of it now demand. Repeating it changes nothing. */
  reconsider(): void {
    const { state, policy } = this;
    const reason = state.parked?.reason;
    if (state.node === 'cleanup' || reason === 'selection') return;
    if (state.node === 'complete') {
      if (!this.#lapsed('and-critics') && !lacksSignOff(state, policy) && checksOf(state, policy).failed.length === 0)
        return;
      delete state.visits.complete;
      const last = PATH.findLast(({ id, terminal }) => !terminal && !isSkipped(state, id));
      this.audit('graph.reopened', { to: last?.id ?? FINAL_GATE });
      state.node = last?.id ?? FINAL_GATE;
      this.#goOn();
    } else if (reason === 'sign-off' || reason === 'checks') {
      this.#goOn();
    } else {
      const lapsed = this.#lapsed();
      if (lapsed && positionOf(lapsed.id) < positionOf(state.node)) this.#goBack(lapsed);
      else if (reason === 'approval') this.#seekApproval();
    }
  }

  /** A sign-off is also asked for last of all, as its node may be skipped, or it may have lapsed since. */
  #goOn(): void {
    const { state, policy } = this;
    const lapsed = this.#lapsed('and-critics');
    if (lapsed) {
      this.#goBack(lapsed);
      return;
    }
    if (state.returnTo) {
      this.#resume(state.returnTo);
      return;
    }
    const ahead = PATH.slice(positionOf(state.node) + 1);
    const next = ahead.find(({ id }) => !isSkipped(state, id)) ?? nodeNamed('complete');
    const checks = checksOf(state, policy);
    if ((this.node.signOff || next.terminal) && lacksSignOff(state, policy)) {
      this.#ask(SIGN_OFF, 'security-sign-off-pending');
    } else if (next.terminal && (checks.failed.length > 0 || checks.isPending)) {
      if (state.parked?.reason !== 'checks' && checks.failed.length > 0) this.comment(failedChecksText(checks.failed));
      this.park('checks');
    } else {
      for (const { id } of ahead.slice(0, ahead.indexOf(next))) {
        const skip = state.skips[id];
        if (skip) this.audit('graph.node_skipped', { node: id, via: skip.via, by: skip.by, reason: skip.reason });
      }
      this.audit('graph.advanced', { to: next.id, outcome: this.visit.outcome ?? '' });
      this.enter(next.id);
    }
  }

  /**
   * The first gate so far that no longer holds. A critic is owed a round for code that it has not seen, but not in the
   * middle of a step, and not once a person has that code before them: the request tells them instead.
   */
  #lapsed(scope?: 'and-critics'): GraphNode | undefined {
    const { state, policy, frontier } = this;
    const isWithPerson =
      frontier >= positionOf(FINAL_GATE) &&
      !isSkipped(state, FINAL_GATE) &&
      needsApproval(nodeNamed(FINAL_GATE), state, policy);
    const hasLeftFrontier = state.visits[state.returnTo ?? state.node]?.outcome !== undefined;
    return PATH.slice(0, frontier + Number(hasLeftFrontier)).find((node) => {
      if (isSkipped(state, node.id)) return false;
      if (node.approves === 'spec' && state.visits[node.id]?.outcome === 'forced') return false;
      if (node.approves) return !isApproved(node, state, policy);
      return scope && node.covers === 'code' && !isWithPerson && isUnreviewed(node, state);
    });
  }

  #goBack({ id }: GraphNode): void {
    const { state } = this;
    if (id !== state.node) {
      state.returnTo ??= state.node;
      this.audit('graph.reopened', { to: id });
    }
    if (state.returnTo === id) state.returnTo = undefined;
    this.enter(id, 'again');
  }

  #resume(id: string): void {
    const { state } = this;
    state.returnTo = undefined;
    this.audit('graph.advanced', { to: id, outcome: this.visit.outcome ?? '' });
    if (state.visits[id]?.outcome === undefined) {
      this.enter(id, 'again');
    } else {
      Object.assign(state, { node: id, parked: undefined });
      this.#goOn();
    }
  }

  #seekApproval(): void {
    const { node, state, policy } = this;
    if (isApproved(node, state, policy)) {
      const approval = approvalsOf(node.id, state, policy).at(-1);
      this.leave(approval?.outcome ?? 'not-required', approval?.by);
    } else {
      this.#ask(node.id, node.approves === 'spec' ? 'phase-approval-pending' : 'pr-review-pending');
    }
  }

  /** Once for each content, and never while nothing is pushed. */
  #ask(gate: string, alert: Alert['event']): void {
    const { state, policy } = this;
    const reason = gate === SIGN_OFF ? 'sign-off' : 'approval';
    const [digests, last] = [contentOf(gate, state, policy), state.asked[gate]];
    const isAsked =
      state.parked?.reason === reason && last && digests.every((digest) => last.digests?.includes(digest) ?? true);
    if (!isAsked && digests.length > 0) {
      this.comment(requestText(gate, state, policy, this.since[gate]), alert);
      const content = { digests, commit: state.heads[0]?.commit, tier: state.risk.declared };
      state.asked[gate] = { ...content, count: (last?.count ?? 0) + 1, at: this.at, answered: last?.answered };
    }
    this.park(reason);
  }
}
