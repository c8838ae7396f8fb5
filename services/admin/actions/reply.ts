import { type ActionOutcome, succeeded } from '../../../libs/api/action-outcome.ts';
import type { ReplyRequest } from '../../../libs/api/requests.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { ApiError } from '../api-error.ts';
import { askDispatcher } from '../ask-dispatcher.ts';
import { findWorkItem } from '../find-work-item.ts';

/** What fits in a comment, with room to quote it. */
const LONGEST_REPLY = 60_000;

/** A reply takes its place in the queue like a comment, so a pause holds it. */
export async function reply(context: ServiceContext, request: ReplyRequest): Promise<ActionOutcome> {
  const { text, comment, actor } = request;
  if (!text.trim()) throw new ApiError(400, 'the reply is empty');
  if (text.length > LONGEST_REPLY) throw new ApiError(400, `the reply is over ${LONGEST_REPLY} characters; split it`);
  const { itemId, record } = await findWorkItem(context.store, { role: 'operator' }, request.ref);
  const ref = formatRef(record.item);
  const { effect, reason } = await askDispatcher(context, itemId, { action: { verb: 'reply', text, comment }, actor });
  if (reason === 'empty') throw new ApiError(400, 'the reply has no visible text');
  if (effect !== 'queued') throw new ApiError(404, `${ref} has no open session; \`the-loop sessions start\` makes one`);
  return succeeded(`${ref}: reply queued${reason === 'paused' ? '; it waits until the work item is resumed' : ''}`);
}
