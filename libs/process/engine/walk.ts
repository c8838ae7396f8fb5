import type { Policy } from '../../domain/process/requests.ts';
import type { ProcessState, Visit } from '../../domain/process/state.ts';
import { type GraphNode, nodeNamed, PATH, positionOf } from '../graph.ts';
import { isSkipped } from '../state.ts';
import { standingText } from '../words/assignment.ts';
import { lacksSignOff, needsApproval, riskTier } from './risk.ts';
import type { ProcessOutput } from './types.ts';

type Audit = Extract<ProcessOutput, { type: 'audit' }>;
type Alert = Extract<ProcessOutput, { type: 'alert' }>;

/** One step in the making: a private copy of the state, the outputs so far, and the moves between nodes. */
export class Walk {
  readonly state: ProcessState;
  readonly outputs: ProcessOutput[] = [];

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
    this.state.parked = { reason, since: this.at };
    this.audit('graph.parked', { reason });
    this.tellAgent(standingText(this.state, this.policy));
  }

  enter(id: string): void {
    const { state, policy } = this;
    state.node = id;
    state.parked = undefined;
    const attempts = (state.visits[id]?.attempts ?? 0) + 1;
    state.visits[id] = { attempts, enteredAt: this.at, forced: false, blocks: 0, rounds: [] };
    const { node } = this;
    if (node.actor === 'agent') this.tellAgent(standingText(state, policy));
    else if (node.approves) this.#askForApproval();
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
    this.goOn();
  }

  /** A sign-off is also asked for last of all, as its node may be skipped, or the tier may have risen since. */
  goOn(): void {
    const ahead = PATH.slice(positionOf(this.state.node) + 1);
    const next = ahead.find(({ id }) => !isSkipped(this.state, id)) ?? nodeNamed('complete');
    if ((this.node.signOff || next.terminal) && lacksSignOff(this.state, this.policy)) {
      const ask =
        'An authorized person gives it by commenting `security sign-off`, or sends the work back with `changes requested`.';
      this.comment(`**This needs a security sign-off.** ${this.#tierText()} ${ask}`, 'security-sign-off-pending');
      this.park('sign-off');
      return;
    }
    for (const { id } of ahead.slice(0, ahead.indexOf(next))) {
      const skip = this.state.skips[id];
      if (skip) this.audit('graph.node_skipped', { node: id, via: skip.via, by: skip.by, reason: skip.reason });
    }
    this.audit('graph.advanced', { to: next.id, outcome: this.visit.outcome ?? '' });
    this.enter(next.id);
  }

  /** Enters a node out of turn. Whatever was passed, approved or signed from there on has to be earned again. */
  jumpTo(id: string): void {
    for (const [other, visit] of Object.entries(this.state.visits))
      if (positionOf(other) >= positionOf(id) && visit.outcome !== 'changes-requested')
        Object.assign(visit, { outcome: undefined, by: undefined });
    if (PATH.slice(positionOf(id)).some(({ signOff }) => signOff)) this.state.signOff = undefined;
    delete this.state.skips[id];
    this.enter(id);
  }

  #askForApproval(): void {
    const { node, state, policy } = this;
    if (!needsApproval(node, state, policy)) {
      this.leave('not-required');
      return;
    }
    const { declared = policy.defaultTier } = state.risk;
    const lowers = node.approves === 'spec' && declared < (state.risk.agreed ?? policy.defaultTier);
    const tier = `${this.#tierText()}${lowers ? ` The spec asks for tier ${declared}, and approving it agrees to that.` : ''}`;
    const ask = 'Approve or request changes in a review, or comment `approved` or `changes requested`.';
    const alert = node.approves === 'spec' ? 'phase-approval-pending' : 'pr-review-pending';
    this.comment(`**Waiting at \`${node.id}\`.** ${node.description}. ${tier} ${ask}`, alert);
    this.park('approval');
  }

  #tierText(): string {
    const { sensitive } = this.state.risk;
    return `The risk tier is ${riskTier(this.state, this.policy)}${sensitive ? ` (${sensitive})` : ''}.`;
  }
}
