import { isByAuthorizedUser } from '../../../libs/domain/hearing.ts';
import type { Happening } from '../../../libs/domain/inbox/ticket-events.ts';
import type { ThreadEntry } from '../../../libs/domain/message.ts';
import type { Closing, WantedSession } from '../../../libs/domain/record.ts';
import { type AttachedFile, type Attachment, type CommentLink, placeOf } from '../../../libs/domain/work-item.ts';
import { withProvider } from '../../../libs/platform/refs.ts';
import { cleanText } from '../../../libs/text/clean-text.ts';
import { visibleText } from '../../../libs/text/visible-text.ts';
import { grantAllowance } from './budgets.ts';
import type { Decision } from './decision.ts';
import { filesOf } from './files.ts';
import { orderingId } from './ordering.ts';
import { briefedPulls, notePullBeforeStart } from './pulls.ts';
import { type Draft, rememberVersion, send } from './send.ts';

const UNAPPROVED_TEXT =
  'The title and description above were read after the start was written. Their author may have edited them since, so do not take them as approved.';

/** What asks for a session: a comment, a label, an operator. */
export interface Trigger extends Happening {
  comment?: CommentLink;
  reviewId?: string;
  attachments?: Attachment[];
  /** What the start command picked. */
  choice?: Partial<Pick<WantedSession, 'harness' | 'model' | 'baseBranch'>>;
}

/** A message with no text that asks only for a running agent. */
export function startMessage({ item, origin, actor, at, comment }: Trigger): Draft {
  return {
    kind: 'start',
    heading: 'Start',
    text: '',
    author: actor,
    comment,
    place: placeOf(item),
    origin,
    writtenAt: at,
  };
}

/** `said` is the start comment, which ends the briefing. */
export function beginSession(decision: Decision, trigger: Trigger, said?: ThreadEntry): void {
  send(decision, openSession(decision, trigger, said), startMessage(trigger));
}

/** Wants a new session, and asks for its briefing. The runner spawns nothing until that is there. */
export function openSession(decision: Decision, trigger: Trigger, said?: ThreadEntry): WantedSession {
  const { record, circumstances } = decision;
  const session: WantedSession = {
    status: 'active',
    harness: decision.settings.defaultHarness,
    model: decision.settings.model || undefined,
    baseBranch: (record.item.kind === 'issue' && decision.settings.baseBranch) || undefined,
    ...trigger.choice,
    runner: circumstances.runner,
    startedBy: trigger.actor ? withProvider(record.item.provider, trigger.actor.login) : record.control?.actor,
    earlierClosing: record.session?.closing,
    createdAt: circumstances.now,
    requestedAt: trigger.at,
    told: said?.nodeId ? [said.nodeId] : [],
    startReview: trigger.reviewId ? { id: trigger.reviewId, rest: [] } : undefined,
  };
  const { session: last } = record;
  // An agent that a stop left running is taken over, which is right only if it is the one that is wanted.
  const isOther = (['harness', 'model', 'baseBranch'] as const).some((key) => last?.[key] !== session[key]);
  if (last?.closing && last.closing.tmux !== 'kill' && isOther)
    session.earlierClosing = { ...last.closing, tmux: 'kill', at: last.closing.at + 1, requestId: undefined };
  record.generation += 1;
  record.session = session;
  record.givenUp = [];
  if (trigger.delivers) notePullBeforeStart(record, trigger.item);
  // It may start with no command, and is then no tombstone any more.
  if (record.control?.command === 'reset') record.control = undefined;

  const title = cleanText((trigger.delivers ?? trigger.item).title);
  const body = visibleText(trigger.ticket.body);
  rememberVersion(decision, 'title', title.text, trigger.at);
  rememberVersion(decision, 'description', body.text, trigger.at);
  if (said?.nodeId) rememberVersion(decision, said.nodeId, said.text, trigger.at);
  const removed = [...new Set([...title.removed, ...body.removed])];
  if (removed.length > 0) decision.log('routing.text_removed', { removed, actor: trigger.ticket.author });
  decision.effects.push({
    type: 'lookup',
    lookup: {
      kind: 'thread',
      configFrom: decision.settings.graph.enabled && record.item.kind === 'issue' ? record.item.code : undefined,
      place: placeOf(record.item),
      pulls: briefedPulls(record),
      start: {
        at: trigger.at,
        commentId: orderingId(trigger.comment),
        briefing: {
          generation: record.generation,
          title: title.text,
          body: body.text,
          author: trigger.ticket.author,
          thread: said ? [said] : [],
          files: filesAtStart(decision, trigger),
          gap:
            trigger.ticket.readLater && !isByAuthorizedUser(trigger.ticket, decision.settings)
              ? UNAPPROVED_TEXT
              : undefined,
        },
      },
    },
  });
  return session;
}

function filesAtStart(
  { record, settings }: Decision,
  { ticket, attachments, item, comment }: Trigger,
): AttachedFile[] | undefined {
  const described = isByAuthorizedUser(ticket, settings) ? filesOf(ticket.attachments, record.item) : undefined;
  const files = [...(described ?? []), ...(filesOf(attachments, item, comment) ?? [])];
  return files.length > 0 ? files : undefined;
}

export function pauseSession(decision: Decision, session: WantedSession): void {
  session.status = 'paused';
  session.heldAfter = decision.record.lastOrdinal;
  decision.log('session.paused', { harness: session.harness });
}

export function resumeSession(decision: Decision, session: WantedSession): void {
  session.status = 'active';
  session.heldAfter = undefined;
  grantAllowance(decision, session);
  decision.log('session.resumed', { harness: session.harness });
  decision.reconcile();
}

/** Closing a closed session again is allowed: a cleanup removes what a stop kept. */
export function closeSession(decision: Decision, session: WantedSession, closing: Omit<Closing, 'at'>): void {
  session.status = 'closed';
  session.heldAfter = undefined;
  session.told = [];
  session.startReview = undefined;
  session.askedAt = undefined;
  // The runner tells one closing from the next by its time.
  session.closing = { ...closing, at: Math.max(decision.circumstances.now, (session.closing?.at ?? 0) + 1) };
  if (closing.checkout === 'remove')
    decision.record.removal = { generation: decision.record.generation, closing: session.closing };
  decision.reconcile();
}
