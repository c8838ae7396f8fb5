import type { ProcessResult, Said } from '../../domain/process/requests.ts';
import type { ProcessState } from '../../domain/process/state.ts';
import { nodeNamed, PATH, positionOf } from '../graph.ts';
import { isSkipped } from '../state.ts';
import { type Answer, readAnswer } from '../words/read-verdict.ts';
import { acknowledgement, type NOT_TAKEN, notTakenText } from '../words/replies.ts';
import { withdraw } from './look.ts';
import { awaitsPerson, contentOf, FINAL_GATE, openFindings, openGate, SIGN_OFF, subjectOf } from './standing.ts';
import { type InputOf, result } from './types.ts';
import type { Walk } from './walk.ts';

type Feedback = InputOf<'feedback'>;
type Decision = ProcessState['objections'][number];

const KEPT_DECISIONS = 30;

/** What an answer that comes now is to. The work is looked at before it counts, and may have moved on by then. */
export function aboutNow(state: ProcessState): Said['about'] {
  const gate = openGate(state);
  if (!gate) return undefined;
  return {
    gate,
    request: gate === 'escalation' ? state.visits[state.node]?.rounds.length : (state.asked[gate]?.count ?? 0),
  };
}

export function onFeedback(walk: Walk, input: Feedback, login: string): ProcessResult {
  const gate = input.about?.gate;
  if (gate === 'selection') return result('ignored', 'no-open-gate');
  const answer = readAnswer(input.body, input.reviewState, gate);
  switch (answer.kind) {
    case 'nothing':
      return result('ignored', 'unclear');
    case 'near-miss':
      return awaitsPerson(walk.state) ? decline(walk, input, 'words') : result('ignored', 'unclear');
    case 'objection':
      return gate === 'escalation'
        ? endEscalation(walk, input, login, 'changes-requested')
        : object(walk, input, login);
    case 'withdrawal':
      return takeBack(walk, input, login);
    case 'waiver':
      return waive(walk, input, login, answer.numbers);
    default:
      if (!gate) return decline(walk, input, 'no-open-gate');
      return gate === 'escalation'
        ? endEscalation(walk, input, login, 'approved')
        : approve(walk, input, login, gate, answer);
  }
}

function reply({ outputs }: Walk, { source }: Feedback, text: string): void {
  outputs.push({ type: 'reply', text, place: source?.place });
}

function decline(walk: Walk, input: Feedback, reason: keyof typeof NOT_TAKEN): ProcessResult {
  reply(walk, input, notTakenText(reason, walk.state));
  return result('ignored', reason);
}

/** A tracker's times are in whole seconds. */
function predates({ writtenAt }: Feedback, time: number): boolean {
  return writtenAt < Math.floor(time / 1000) * 1000;
}

function follows({ writtenAt, heardAt }: Feedback, earlier: Decision): boolean {
  return writtenAt === earlier.writtenAt ? heardAt > earlier.at : writtenAt > earlier.writtenAt;
}

function decisionOf({ writtenAt, heardAt, source }: Feedback, by: string, gate: string, digests: string[]): Decision {
  return { gate, by, digests, writtenAt, at: heardAt, source };
}

function approve(
  walk: Walk,
  input: Feedback,
  login: string,
  gate: string,
  { outcome }: Extract<Answer, { kind: 'approval' }>,
): ProcessResult {
  const { state, policy } = walk;
  const asked = state.asked[gate];
  const content = contentOf(gate, state, policy);
  if (content.length === 0) return decline(walk, input, 'nothing-pushed');
  const digests = namedBy(walk, input, gate).filter((digest) => content.includes(digest));
  if (digests.length === 0) return decline(walk, input, 'changed');
  // A review of the whole change speaks for itself. Any other answer means something only after its request.
  const isToRequest = asked && asked.count === input.about?.request && !predates(input, asked.at);
  if (!isToRequest && !(input.commit && gate === FINAL_GATE)) return decline(walk, input, 'before-gate');
  const isOwn = (objection: Decision): boolean =>
    objection.by === login && objection.gate === (gate === SIGN_OFF ? FINAL_GATE : gate);
  if (state.objections.some((objection) => isOwn(objection) && !follows(input, objection)))
    return decline(walk, input, 'objected');

  state.objections = state.objections.filter((objection) => !isOwn(objection));
  state.approvals = [...(state.approvals ?? []), { ...decisionOf(input, login, gate, digests), outcome }].slice(
    -KEPT_DECISIONS,
  );
  if (asked) asked.answered = state.heads[0]?.commit;
  if (gate !== SIGN_OFF && nodeNamed(gate).approves === 'spec')
    state.risk.agreed = Math.max(asked?.tier ?? policy.defaultTier, state.risk.declared ?? policy.defaultTier);
  const said = gate === SIGN_OFF ? 'signed-off' : outcome;
  walk.audit('graph.gate_answered', {
    gate: gate === SIGN_OFF ? gate : 'approval',
    outcome: said,
    actor: login,
    commit: input.commit ?? state.heads[0]?.commit ?? '',
  });
  reply(walk, input, acknowledgement(gate, login, digests, state, policy));
  walk.reconsider();
  return result('pass', said);
}

/** A review is of its commit, and a comment is of what was asked. */
function namedBy({ state, policy }: Walk, { commit, reviewed, about }: Feedback, gate: string): string[] {
  const asked = state.asked[gate];
  if (!commit) return (asked && asked.count === about?.request && asked.digests) || [];
  const digests = state.heads.find((head) => head.commit === commit)?.digests ?? reviewed;
  const subject = subjectOf(gate, state, policy);
  return digests ? [digests[subject] ?? `no ${subject}`] : [];
}

/** It comes twice: at once, and after a look, when it is known what it was about. */
function object(walk: Walk, input: Feedback, login: string): ProcessResult {
  const { state, policy } = walk;
  const known = input.source && state.objections.find(({ source }) => source?.nodeId === input.source?.nodeId);
  if (known) {
    known.digests = [...new Set([...(known.digests ?? []), ...contentOf(known.gate, state, policy)])];
    walk.reconsider();
    return result('pass', 'changes-requested');
  }
  if (input.isRepeat) return result('ignored', 'taken-back');
  if (state.approvals?.some((approval) => approval.by === login && approval.writtenAt > input.writtenAt))
    return result('ignored', 'approved-since');
  const open = openGate(state);
  const gate = open === SIGN_OFF ? FINAL_GATE : (open ?? gateBehind(state));
  if (!gate || gate === 'escalation') return result('ignored', 'no-open-gate');

  const objection = decisionOf(input, login, gate, contentOf(gate, state, policy));
  state.objections = [...state.objections, objection].slice(-KEPT_DECISIONS);
  const asked = state.asked[open ?? gate];
  if (asked) asked.answered = asked.commit;
  walk.audit('graph.gate_answered', {
    gate: open === SIGN_OFF ? open : 'approval',
    outcome: 'changes-requested',
    actor: login,
  });
  if (!open && gate === FINAL_GATE) {
    // The agent is at work on the code, and has the comment.
    state.approvals = state.approvals?.filter((approval) => approval.gate !== SIGN_OFF);
    reply(walk, input, `**${login} requested changes.** The work cannot complete as it is.`);
    return result('pass', 'changes-requested');
  }
  const target = nodeNamed(gate).changesGoTo ?? 'implementation';
  if (open !== SIGN_OFF || state.node === gate)
    Object.assign(walk.visitOf(gate), { outcome: 'changes-requested', by: login, exitedAt: input.at });
  walk.audit('graph.advanced', { to: target, outcome: 'changes-requested' });
  reply(walk, input, `**${login} requested changes.** The work goes back to \`${target}\`.`);
  walk.tellAgent(`${login} requested changes at ${state.node}. Note them in the execution log, and make them.`);
  delete state.visits.complete;
  walk.jumpTo(target);
  return result('pass', 'changes-requested');
}

/** Between gates an objection is to the code, or before there is any, to the spec that has just been approved. */
function gateBehind(state: ProcessState): string | undefined {
  const here = positionOf(state.node);
  if (here >= positionOf('implementation')) return nodeNamed(state.node).terminal ? undefined : FINAL_GATE;
  const gates = PATH.filter(({ id, approves }) => approves === 'spec' && !isSkipped(state, id));
  const isReworking = gates.some(({ id }) => positionOf(id) > here && state.visits[id]);
  const last = gates.findLast(({ id }) => positionOf(id) < here)?.id;
  return !isReworking && state.approvals?.some(({ gate }) => gate === last) ? last : undefined;
}

/** Their latest approval, with every other that they gave at that gate. */
function takeBack(walk: Walk, input: Feedback, login: string): ProcessResult {
  const isSignOff = /\bsign[- ]?off/i.test(input.body);
  const own = walk.state.approvals?.filter(
    (each) => each.by === login && follows(input, each) && (each.gate === SIGN_OFF) === isSignOff,
  );
  const gate = own?.at(-1)?.gate;
  if (!gate) return result('ignored', 'nothing-to-withdraw');
  withdraw(walk, (decision) => decision.gate === gate && Boolean(own?.some((each) => each === decision)));
  reply(walk, input, `**${login} took back their ${isSignOff ? 'security sign-off' : `approval at \`${gate}\``}.**`);
  walk.reconsider();
  return result('pass', 'withdrawn');
}

function endEscalation(
  walk: Walk,
  input: Feedback,
  login: string,
  outcome: 'approved' | 'changes-requested',
): ProcessResult {
  const { state, node, visit } = walk;
  if (
    state.parked?.reason !== 'escalation' ||
    visit.rounds.length !== input.about?.request ||
    predates(input, state.parked.since)
  )
    return outcome === 'approved' ? decline(walk, input, 'before-gate') : result('ignored', 'before-gate');
  walk.audit('graph.gate_answered', { gate: 'escalation', outcome, actor: login });
  if (outcome === 'approved') {
    endRounds(walk, login);
    const waived = openFindings(state, node.id).map(({ number }) => number);
    if (waived.length > 0) waive(walk, input, login, waived);
    else reply(walk, input, `**${login} ended the rounds at \`${node.id}\`.**`);
  } else {
    state.parked = undefined;
    reply(walk, input, `**${login} wants the rounds at \`${node.id}\` to go on.**`);
    walk.tellAgent(`At ${node.id}, ${login} wants the rounds to go on.`);
  }
  return result('pass', outcome);
}

function endRounds(walk: Walk, login: string): void {
  const { state, node, visit } = walk;
  state.parked = undefined;
  visit.roundsEndedBy = login;
  // They decide on what the critic last saw, or with none to be had, on what there is.
  if (node.covers && visit.rounds.at(-1)?.outcome === 'unavailable')
    visit.reviewed = state.heads[0]?.digests[node.covers] ?? '';
  walk.tellAgent(`At ${node.id}, ${login} ended the rounds; claim the step once it is logged.`);
}

function waive(walk: Walk, input: Feedback, login: string, numbers: number[]): ProcessResult {
  const { state } = walk;
  const findings = openFindings(state).filter(({ number }) => numbers.includes(number));
  if (findings.length < new Set(numbers).size) return decline(walk, input, 'no-such-finding');
  for (const finding of findings) finding.waivedBy = login;
  const named = `finding${findings.length > 1 ? 's' : ''} ${findings.map(({ number }) => number).join(', ')}`;
  walk.audit('graph.findings_waived', { findings: findings.length, actor: login });
  reply(walk, input, `**${login} waived ${named}.**`);
  walk.tellAgent(`${login} waived ${named}.`);
  if (state.parked?.reason === 'escalation' && openFindings(state, state.node).length === 0) endRounds(walk, login);
  return result('pass', 'waived');
}
