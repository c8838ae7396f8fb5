import { type ActionOutcome, combined, failed, succeeded } from '../../../libs/api/action-outcome.ts';
import type { CloseRequest, ControlRequest } from '../../../libs/api/requests.ts';
import type { OperatorResult } from '../../../libs/domain/inbox/operator-events.ts';
import type { Ref } from '../../../libs/domain/work-item.ts';
import { workItemId } from '../../../libs/domain/work-item.ts';
import { formatRef, parseRef } from '../../../libs/platform/refs.ts';
import { errorText } from '../../../libs/runtime/error-text.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { askDispatcher } from '../ask-dispatcher.ts';
import { lookUpTicket } from '../look-up-ticket.ts';
import { awaitClose, wordClose } from './await-close.ts';
import { awaitStart } from './await-start.ts';
import { type Identity, identify } from './identify.ts';
import { wordRefusal } from './word-refusal.ts';

const DONE: Partial<Record<OperatorResult['effect'], string>> = {
  spawned: 'started',
  running: 'already running',
  cleaned: 'cleaned up',
};
const NOTHING = {
  pause: 'no active session to pause',
  resume: 'it is not paused',
  stop: 'no open session to stop',
  cleanup: 'nothing to clean up',
  start: 'nothing was started',
};

export async function controlSession(context: ServiceContext, request: ControlRequest): Promise<ActionOutcome> {
  const { verb, comment, actor } = request;
  const parsed = parseRef(request.ref);
  const ref = formatRef(parsed);
  const nothing = (verb === 'cleanup' ? succeeded : failed)(`${ref}: ${NOTHING[verb]}`);
  const identity = await (verb === 'start' ? identifyForStart : identify)(context, parsed);
  if (!identity) return nothing;
  if ('error' in identity) return failed(identity.error);

  const { itemId, found } = identity;
  const action = { verb: 'control', command: verb, comment } as const;
  const result = await askDispatcher(context, itemId, { action, actor, found });
  if (result.effect === 'rejected') return wordRefusal(ref, result.reason);
  if (result.effect === 'noop') return nothing;
  if (verb !== 'start') return reportDone(context, itemId, ref, result);
  const done = DONE[result.effect] ?? result.effect;
  return awaitStart(context, { itemId, ref, messageId: result.messageIds?.[0], done });
}

/** Ends the session, but keeps its checkout and the stored start. */
export async function closeSession(context: ServiceContext, request: CloseRequest): Promise<ActionOutcome> {
  const parsed = parseRef(request.ref);
  const ref = formatRef(parsed);
  const nothing = failed(`${ref}: no open session to close`);
  const itemId = await context.store.itemIdOf(parsed);
  if (!itemId) return nothing;
  const action = { verb: 'close', keepTmux: request.keepTmux ?? undefined } as const;
  const result = await askDispatcher(context, itemId, { action, actor: request.actor });
  return result.effect === 'noop' ? nothing : reportDone(context, itemId, ref, result);
}

/** A new session is briefed with the ticket as it stands. An open one can do without GitHub. */
async function identifyForStart(context: ServiceContext, ref: Ref): Promise<Identity | { error: string }> {
  const itemId = await context.store.itemIdOf(ref);
  const session = itemId ? (await context.store.records.get(itemId))?.session : undefined;
  if (itemId && session && session.status !== 'closed') return { itemId };
  return lookUpTicket(context, ref).then(
    (found) => ({ itemId: workItemId(found.item), found }),
    (error: unknown) => ({ error: errorText(error) }),
  );
}

async function reportDone(
  context: ServiceContext,
  itemId: string,
  ref: string,
  { effect, followUp }: OperatorResult,
): Promise<ActionOutcome> {
  const done = succeeded(`${ref}: ${DONE[effect] ?? effect}`);
  return followUp
    ? combined(done, wordClose(ref, await awaitClose(context, itemId, followUp), context.config()))
    : done;
}
