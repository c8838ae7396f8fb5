import { type ActionOutcome, combined, failed, succeeded, warned } from '../../../libs/api/action-outcome.ts';
import type { ResetRequest } from '../../../libs/api/requests.ts';
import type { Config } from '../../../libs/config/schema.ts';
import { resettablePieces, type WorkItemRecord } from '../../../libs/domain/record.ts';
import type { Ref } from '../../../libs/domain/work-item.ts';
import { auditEvent, type FieldsOf } from '../../../libs/event-log/audit-event.ts';
import { formatRef, parseRef, refKey } from '../../../libs/platform/refs.ts';
import { errorText } from '../../../libs/runtime/error-text.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { ApiError, counted } from '../api.ts';
import { askDispatcher, askRunner } from '../ask.ts';
import { readSession, readStates } from '../sessions/facts.ts';
import { awaitClose, wordClose } from '../sessions/waits.ts';
import { type Identity, identify } from './find.ts';

const ITEMS_AT_ONCE = 16;

export async function reset(context: ServiceContext, request: ResetRequest): Promise<ActionOutcome> {
  const { all, dryRun, actor } = request;
  const texts = request.ref === undefined ? request.refs : [request.ref, ...request.refs];
  if (all && texts.length > 0) throw new ApiError(400, 'give `refs` or `all`, not both');
  if (!all && texts.length === 0) throw new ApiError(400, 'name what to reset, with `refs` or `all`');
  const targets = all
    ? await everyTarget(context)
    : await namedTargets(
        context,
        texts.map((text) => parseRef(text, context.config())),
      );
  if (targets.length === 0) {
    const fields = { source: 'sessions', actor, found: false, removed: [], was_live: false } as const;
    if (!dryRun) await context.audit.alone(auditEvent('session.reset', fields));
    return failed('nothing to reset');
  }

  const results: ItemReset[] = [];
  const resetOne = (target: Target): Promise<ItemReset> =>
    (dryRun ? previewReset(context, target) : resetItem(context, target, actor)).catch((error: unknown) => ({
      ...failed(`${formatRef(target.ref)}: ${errorText(error)}`),
      hadState: false,
    }));
  for (let at = 0; at < targets.length; at += ITEMS_AT_ONCE)
    results.push(...(await Promise.all(targets.slice(at, at + ITEMS_AT_ONCE).map(resetOne))));

  const count = results.filter(({ hadState }) => hadState).length;
  return combined(
    ...results,
    warned(...(count > 0 ? respawnWarnings(context.config()) : [])),
    succeeded(`${dryRun ? 'would reset' : 'reset'} ${counted(count, 'work item')}`),
  );
}

async function everyTarget({ store }: ServiceContext): Promise<Target[]> {
  const { compare } = new Intl.Collator('en', { numeric: true });
  return [...(await store.records.all())]
    .filter(([, record]) => resettablePieces(record).length > 0)
    .map(([itemId, record]) => ({ ref: record.item, known: { itemId, record } }))
    .sort((a, b) => compare(refKey(a.ref), refKey(b.ref)));
}

/** Two spellings of a ref, or a repository's old and new name, are one work item. */
async function namedTargets({ store }: ServiceContext, refs: Ref[]): Promise<Target[]> {
  const targets = new Map<string, Target>();
  for (const ref of refs) {
    const itemId = await store.itemIdOf(ref);
    const record = itemId && (await store.records.get(itemId));
    if (itemId && record) targets.set(itemId, { ref: record.item, known: { itemId, record } });
    else targets.set(refKey(ref), { ref });
  }
  return [...targets.values()];
}

function respawnWarnings({ routing: { control, spawnOnUnmatched } }: Config): string[] {
  if (spawnOnUnmatched === 'never' || (control.enabled && control.requireStartCommand)) return [];
  const setting = `routing.control.${control.enabled ? 'requireStartCommand' : 'enabled'}`;
  const remedy = spawnOnUnmatched === 'labeled' ? ' Take the label off to prevent that.' : '';
  return [`${setting} is off, so the next authorized comment can respawn a reset work item at once.${remedy}`];
}

export interface Target {
  ref: Ref;
  known?: { itemId: string; record: WorkItemRecord };
}

export type ItemReset = ActionOutcome & { hadState: boolean };

export function nothingToReset(ref: string): ItemReset {
  return { exitCode: 1, messages: succeeded(`${ref}: nothing to reset`).messages, hadState: false };
}

/** A work item with no record gets a tombstone too, since a start may be in flight or an import may follow. */
export async function resetItem(context: ServiceContext, target: Target, actor: string): Promise<ItemReset> {
  const ref = formatRef(target.ref);
  const log = (fields: FieldsOf<'session.reset'>): Promise<void> =>
    context.audit.alone(auditEvent('session.reset', { source: 'sessions', work_item: ref, actor, ...fields }));
  const identity: Identity | undefined = target.known ?? (await identify(context, target.ref));
  const result =
    identity &&
    (await askDispatcher(context, identity.itemId, { action: { verb: 'reset' }, actor, found: identity.found }).catch(
      async (error: unknown) => {
        await log({ level: 'warning', error: errorText(error) });
        throw error;
      },
    ));
  if (!identity || result?.effect !== 'reset') {
    await log({ found: false, removed: [], was_live: false });
    return nothingToReset(ref);
  }

  const { removed = [], followUp } = result;
  const report = followUp ? await awaitClose(context, identity.itemId, followUp) : undefined;
  const givenUp = identity.record?.givenUp.length ?? 0;
  const outcome = combined(
    followUp ? wordClose(ref, report, context.config()) : succeeded(),
    report?.checkout === 'kept' ? failed(`${ref}: the checkout could not be removed; remove it by hand`) : succeeded(),
    succeeded(
      ...(givenUp > 0 ? [`${ref}: discarded ${counted(givenUp, 'given-up message')}`] : []),
      ...(removed.length > 0 ? [`${ref}: removed ${removed.join(', ')}`] : []),
    ),
  );
  const errors = outcome.messages.filter(({ stream }) => stream === 'err').map(({ text }) => text);
  await log({
    found: true,
    removed: report?.checkout === 'removed' ? ['workspace', ...removed] : removed,
    was_live: report?.wasLive ?? false,
    ...(errors.length > 0 && { level: 'warning', error: errors.join('; ') }),
  });
  return { ...outcome, hadState: true };
}

/** What a reset would do. It changes and logs nothing. */
export async function previewReset(context: ServiceContext, target: Target): Promise<ItemReset> {
  const ref = formatRef(target.ref);
  const pieces = target.known ? resettablePieces(target.known.record) : [];
  if (!target.known || pieces.length === 0) return nothingToReset(ref);
  const { itemId, record } = target.known;
  // The stored state, even an earlier session's, is what has the agent and the checkout.
  const [facts, states] = await Promise.all([readSession(context, itemId), readStates(context.store, [itemId])]);
  const state = states.get(itemId);

  const lines: string[] = [];
  const warnings: string[] = [];
  if (state?.agent) lines.push('would end a live session');
  if (facts?.waiting.length) lines.push(`would discard ${counted(facts.waiting.length, 'queued message')}`);
  if (record.givenUp.length > 0) lines.push(`would discard ${counted(record.givenUp.length, 'given-up message')}`);
  if (state?.checkout) {
    lines.push(`would remove the workspace checkout ${state.checkout.path}`);
    const answer = facts?.isRunnerAway
      ? undefined
      : await askRunner(context, state.runner, { kind: 'unsaved-work', itemId }).catch(() => undefined);
    if (answer) lines.push(...(answer.lines ?? []).map((work) => `would discard unsaved work: ${work}`));
    else warnings.push(`${ref}: its runner has not answered, so the checkout may hold uncommitted work`);
  }
  lines.push(`would remove ${pieces.join(', ')}`);
  return { ...combined(succeeded(...lines.map((line) => `${ref}: ${line}`)), warned(...warnings)), hadState: true };
}
