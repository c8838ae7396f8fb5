import type { Message } from '../../../libs/domain/message.ts';
import { type Audience, audiencesOf } from '../../../libs/domain/progress.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import { agentOf, batchOf } from '../../../libs/domain/session-state.ts';
import { placeOf, workItemId } from '../../../libs/domain/work-item.ts';
import { parseRef, refKey } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { readHistory } from '../../../libs/store/sessions.ts';
import { ApiError } from '../api.ts';
import { findLinkedPull } from '../work-items/find.ts';

// Where an agent's comment goes.

export type Target = Omit<Audience, 'seq'>;

/** An agent can answer a message before its runner has taken that off the outbox. */
const MOST_UNCONFIRMED = 200;

async function unconfirmed({ lanes }: ServiceContext, { item, session }: WorkItemRecord): Promise<Message[]> {
  const entries = session ? await lanes.outbox(session.runner).list(workItemId(item), MOST_UNCONFIRMED) : [];
  return entries.map(({ payload }) => payload);
}

/** By the id in a message's header, or a comment's id or address. */
export async function targetOfReply(context: ServiceContext, record: WorkItemRecord, written: string): Promise<Target> {
  const named = written.trim();
  // In this order, since a message moves from the one to the other.
  const waiting = await unconfirmed(context, record);
  const delivered = (await readHistory(context.store, workItemId(record.item))).flatMap(({ source }) => source ?? []);
  const found = [...delivered, ...waiting].findLast(({ id, comment }) =>
    [id, comment?.id, comment?.nodeId, comment?.url].includes(named),
  );
  if (found)
    return { place: found.place, thread: found.comment?.kind === 'review-comment' ? found.comment.id : undefined };
  const [, page, id] = /^(https?:[^#]+)#\D*(\d+)$/.exec(named) ?? [];
  if (!page)
    throw new ApiError(
      404,
      "no recent message has that id; give the id from a message's header, or the comment's address",
    );
  const isOwn = refKey(parseRef(page, context.config())) === refKey(record.item);
  const place = isOwn ? placeOf(record.item) : findLinkedPull(record, page, context.config());
  return { place, thread: isOwn && record.item.kind === 'issue' ? undefined : id };
}

/** Where the running turn was last asked something. */
export async function targetOfTurn(context: ServiceContext, record: WorkItemRecord): Promise<Target> {
  const waiting = await unconfirmed(context, record);
  const state = await context.store.sessions.get(workItemId(record.item));
  const batch = state && batchOf(state);
  const pasted =
    batch && batch.via !== 'mailbox'
      ? waiting.slice(0, batch.size).flatMap((each) => (each.isAside ? [] : { ...each, seq: batch.seq }))
      : undefined;
  const { place = placeOf(record.item), thread } =
    audiencesOf(pasted ?? (state && agentOf(state)?.turn?.prompts) ?? []).at(-1) ?? {};
  return { place, thread };
}

/** Tells the dispatcher that the agent has replied itself, so that its turn's last words are not posted there too. */
export async function noteReply({ store, lanes }: ServiceContext, itemId: string, placeId: string): Promise<void> {
  const state = await store.sessions.get(itemId);
  if (!state || !('agent' in state) || (!state.agent.signals && !batchOf(state))) return;
  // Mail that is on its way cannot have been answered yet.
  const seq = state.delivery.seq - (batchOf(state)?.via === 'mailbox' ? 1 : 0);
  const chore = { kind: 'replied', placeId, epoch: state.agent.epoch, seq } as const;
  await store.write((transaction) => lanes.inbox.append(transaction, itemId, { type: 'chore', chore }));
}
