import { isOwnPost } from '../../../libs/agents/hooks/own-posts.ts';
import { mayBeAuthorized } from '../../../libs/domain/hearing.ts';
import type { RunnerOutcome } from '../../../libs/domain/inbox/runner-events.ts';
import type { Message } from '../../../libs/domain/message.ts';
import type { Terminal } from '../../../libs/domain/notice.ts';
import {
  agentOf,
  type Delivery,
  type Lasting,
  type OpenState,
  type SessionState,
} from '../../../libs/domain/session-state.ts';
import { auditEvent, type FieldsOf } from '../../../libs/event-log/audit-event.ts';
import type { EventName } from '../../../libs/event-log/catalogue/catalogue.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { Situation, Write } from './step.ts';

type OwnPart<State> = State extends unknown ? Omit<State, keyof Lasting | 'delivery'> : never;

/** A step in the making: a private copy of the state, and what is to be written with it. */
export interface Draft<State extends SessionState = OpenState> extends Situation {
  state: State | OpenState;
  writes: Write[];
}

export type AnyDraft = Draft<SessionState>;

export function lastingOf({ generation, runner, harness, home, conversation }: Lasting): Lasting {
  return { generation, runner, harness, home, conversation };
}

/** Moves to another phase. Whatever was true only of the last one is left behind. */
export function enter<const Part extends OwnPart<OpenState>>(
  draft: Draft,
  part: Part,
): Lasting & { delivery: Delivery } & Part {
  const state = { ...lastingOf(draft.state), delivery: draft.state.delivery, ...part };
  draft.state = state;
  return state;
}

export function log<Name extends EventName>(draft: AnyDraft, name: Name, fields: FieldsOf<Name>): void {
  draft.writes.push({ kind: 'log', event: auditEvent(name, { work_item: formatRef(draft.record.item), ...fields }) });
}

export function report({ state, writes }: AnyDraft, outcome: RunnerOutcome): void {
  writes.push({ kind: 'report', event: { type: 'outcome', generation: state.generation, outcome } });
}

/** Takes the first `count` messages off the outbox. */
export function take(draft: AnyDraft, count: number): Message[] {
  const messages = draft.waiting.slice(0, count);
  draft.waiting = draft.waiting.slice(count);
  return messages;
}

/** The waiting messages, up to the first that is held by a pause or withdrawn. */
export function deliverable(situation: AnyDraft): readonly Message[] {
  const { waiting, wanted } = situation;
  const { heldAfter = Number.POSITIVE_INFINITY } = wanted;
  const end = waiting.findIndex((message) => message.ordinal > heldAfter || whyWithdrawn(situation, message));
  return end < 0 ? waiting : waiting.slice(0, end);
}

/** Why a waiting message must not be delivered after all. */
export function whyWithdrawn(
  { wanted, settings, state }: AnyDraft,
  message: Message,
): 'self-authored' | 'dropped-by-operator' | 'ci-outdated' | 'deleted' | 'unauthorized-actor' | undefined {
  const { id, author, isDeleted } = message;
  if (isDeleted) return 'deleted';
  if (isOwnPost(agentOf(state)?.signals?.ownPosts, message)) return 'self-authored';
  if (wanted.dropped?.includes(id)) return 'dropped-by-operator';
  if (wanted.outdated?.includes(id)) return 'ci-outdated';
  return author && !mayBeAuthorized(author, settings.authorizedUsers) ? 'unauthorized-actor' : undefined;
}

/** A message is due, a person wants to attach to an agent that is not running, or it was ended only to be confined. */
export function needsAgent(draft: Draft): boolean {
  const { wanted, state, now } = draft;
  const isWakeWanted = (wanted.awakeUntil ?? 0) > now || (!!state.delivery.isToConfine && wanted.status === 'active');
  return deliverable(draft).length > 0 || (isWakeWanted && state.phase === 'hibernated');
}

export function terminalOf({ state, runner }: AnyDraft, { tmuxName }: { tmuxName: string }): Terminal {
  return { tmuxName, socket: state.home.socket, runner };
}

export function agentFields(state: SessionState): {
  harness: string;
  harness_session_id?: string;
  tmux_target?: string;
} {
  const agent = agentOf(state);
  const harness_session_id = agent?.signals?.conversationId ?? agent?.conversationId ?? state.conversation.id;
  return { harness: state.harness, harness_session_id, tmux_target: state.home.tmuxName };
}
