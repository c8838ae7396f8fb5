import type { CloseRequest, ControlRequest, ReplyRequest, WakeRequest } from '../../../libs/api/requests.ts';
import { type ActionOutcome, combined, failed, succeeded } from '../../../libs/api/requests.ts';
import { settingsFor } from '../../../libs/config/settings.ts';
import type { OperatorResult } from '../../../libs/domain/inbox/operator-events.ts';
import { HOLD_EXPLANATIONS } from '../../../libs/domain/message.ts';
import { hasOpenSession } from '../../../libs/domain/record.ts';
import { type Ref, workItemId } from '../../../libs/domain/work-item.ts';
import { formatRef, parseRef } from '../../../libs/platform/refs.ts';
import { wasAsked } from '../../../libs/queue/ask.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { ApiError } from '../api.ts';
import { askDispatcher, lookUpTicket, wordRefusal } from '../ask.ts';
import { findWorkItem, type Identity, identify, knownItem } from '../work-items/find.ts';
import { awaitClose, awaitSession, awaitStart, wordClose } from './waits.ts';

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
  const parsed = parseRef(request.ref, context.config());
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
  if (verb !== 'start') return reportDone(context, itemId, parsed, result);
  const done = DONE[result.effect] ?? result.effect;
  return awaitStart(context, { itemId, ref, messageId: result.messageIds?.[0], done });
}

/** Ends the session, but keeps its checkout and the stored start. */
export async function closeSession(context: ServiceContext, request: CloseRequest): Promise<ActionOutcome> {
  const parsed = parseRef(request.ref, context.config());
  const ref = formatRef(parsed);
  const nothing = failed(`${ref}: no open session to close`);
  const itemId = await context.store.itemIdOf(parsed);
  if (!itemId) return nothing;
  const action = { verb: 'close', keepTmux: request.keepTmux ?? undefined } as const;
  const result = await askDispatcher(context, itemId, { action, actor: request.actor });
  return result.effect === 'noop' ? nothing : reportDone(context, itemId, parsed, result);
}

/** A new session is briefed with the ticket as it stands. An open one can do without its tracker. */
async function identifyForStart(context: ServiceContext, ref: Ref): Promise<Identity | { error: string }> {
  const known = await knownItem(context.store, await context.store.itemIdOf(ref));
  if (known && hasOpenSession(known.record)) return known;
  return lookUpTicket(context, ref).then(
    (found) => ({ itemId: workItemId(found.item), found }),
    (error: unknown) => ({ error: errorText(error) }),
  );
}

async function reportDone(
  context: ServiceContext,
  itemId: string,
  named: Ref,
  { effect, reason, followUp }: OperatorResult,
): Promise<ActionOutcome> {
  const ref = formatRef(named);
  const report = followUp ? await awaitClose(context, itemId, followUp) : undefined;
  const foundNothing = report?.tmux === 'absent' && report.checkout === 'absent' && report.dropped === 0;
  const isIdle = effect === 'cleaned' && reason === 'already-closed' && foundNothing;
  return combined(
    succeeded(`${ref}: ${isIdle ? NOTHING.cleanup : (DONE[effect] ?? effect)}`),
    followUp && wordClose(ref, report, settingsFor(context.config(), named)),
  );
}

/** What fits in a comment, with room to quote it. */
const LONGEST_REPLY = 60_000;

/** A reply takes its place in the queue like a comment, so a pause holds it. */
export async function reply(
  context: ServiceContext,
  request: ReplyRequest & { requestId: string },
): Promise<ActionOutcome> {
  const { text, comment, actor, requestId } = request;
  if (!text.trim()) throw new ApiError(400, 'the reply is empty');
  if (text.length > LONGEST_REPLY) throw new ApiError(400, `the reply is over ${LONGEST_REPLY} characters; split it`);
  const { itemId, ref } = await findWorkItem(context, request.ref);
  const isRepeat = await wasAsked(context.store, requestId);
  const action = { verb: 'reply', text, comment: comment !== false, withWords: comment } as const;
  const { effect, reason } = await askDispatcher(context, itemId, { action, actor, requestId });
  if (reason === 'empty') throw new ApiError(400, 'the reply has no visible text');
  if (effect !== 'queued') throw new ApiError(404, `${ref} has no open session; \`the-loop sessions start\` makes one`);
  if (isRepeat)
    return succeeded(`${ref}: reply queued by the earlier try, whose answer was lost; it is not sent twice`);
  return succeeded(`${ref}: reply queued${reason === 'paused' ? '; it waits until the work item is resumed' : ''}`);
}

/** Answers once the agent has a pane to attach to. */
export async function wakeSession(context: ServiceContext, request: WakeRequest): Promise<ActionOutcome> {
  const { itemId, ref } = await findWorkItem(context, request.ref);
  const askedAt = Date.now();
  const result = await askDispatcher(context, itemId, { action: { verb: 'wake' }, actor: request.actor });
  if (result.effect === 'rejected') return wordRefusal(ref, result.reason);
  const asleep = (why: string): ActionOutcome => failed(`${ref}: its agent has not woken: ${why}`);

  const outcome = await awaitSession(context, itemId, ({ state, hold, isRunnerAway }) => {
    const phase = state?.agent?.phase;
    if (phase === 'launched' || phase === 'running') return succeeded(`${ref}: awake`);
    if (isRunnerAway) return asleep(HOLD_EXPLANATIONS['runner-away']);
    if (state?.failure && state.failure.at >= askedAt) return asleep(state.failure.error);
    if (state?.activity === 'dead') return asleep(`it is dead; run \`the-loop sessions start --work-item ${ref}\``);
    return hold && ['tmux-away', 'disk-full', 'capacity'].includes(hold.reason)
      ? asleep(HOLD_EXPLANATIONS[hold.reason])
      : undefined;
  });
  return outcome ?? asleep(`\`the-loop explain ${ref}\` says what it waits for`);
}
