import { type ActionOutcome, failed, succeeded } from '../../../libs/api/action-outcome.ts';
import type { LinkRequest } from '../../../libs/api/requests.ts';
import { placeOf, workItemId } from '../../../libs/domain/work-item.ts';
import { formatRef, parseRef, refKey } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { keys } from '../../../libs/store/keys.ts';
import { ApiError } from '../api-error.ts';
import { askDispatcher } from '../ask-dispatcher.ts';
import type { Caller } from '../authenticate.ts';
import { findWorkItem } from '../find-work-item.ts';
import { lookUpTicket } from '../look-up-ticket.ts';
import { wordRefusal } from './word-refusal.ts';

export async function linkPullRequest(
  context: ServiceContext,
  caller: Caller,
  request: LinkRequest,
): Promise<ActionOutcome> {
  const { store } = context;
  const { itemId, record } = await findWorkItem(store, caller, request.ref);
  const ref = formatRef(record.item);
  const text = String(request.pullRequest).trim();
  const number = /^#?([1-9]\d{0,9})$/.exec(text)?.[1];
  const named = number ? { ...placeOf(record.item), number: Number(number) } : parseRef(text);
  if (refKey(named) === refKey(record.item)) throw new ApiError(400, `${ref} cannot be linked to itself`);

  const { item: pull } = await lookUpTicket(context, named);
  if (pull.kind !== 'pull') throw new ApiError(400, `${formatRef(pull)} is an issue, not a pull request`);
  const own = (await store.records.get(workItemId(pull)))?.session;
  if (own && own.status !== 'closed')
    return failed(`${formatRef(pull)} has a session of its own, which gets its events; stop that first`);
  const ownerId = await store.redis.hget(keys.links, workItemId(pull));
  const owner = ownerId && ownerId !== itemId ? await store.records.get(ownerId) : undefined;
  // Otherwise one agent could take the reviews that are meant for another.
  if (caller.role === 'agent' && owner?.session && owner.session.status !== 'closed')
    return failed(`${formatRef(pull)} is already linked to ${formatRef(owner.item)}`);

  const actor = caller.role === 'agent' ? 'agent' : request.actor;
  const result = await askDispatcher(context, itemId, { action: { verb: 'link-pr', pull: placeOf(pull) }, actor });
  if (result.effect === 'rejected') return wordRefusal(ref, result.reason);
  return succeeded(`${ref}: ${result.effect === 'linked' ? 'linked' : 'already linked to'} ${formatRef(pull)}`);
}
