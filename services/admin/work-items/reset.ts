import type { ResetRequest } from '../../../libs/api/requests.ts';
import { type ActionOutcome, combined, failed, succeeded, warned } from '../../../libs/api/requests.ts';
import { type Settings, settingsFor } from '../../../libs/config/settings.ts';
import { resettablePieces, type WorkItemRecord } from '../../../libs/domain/record.ts';
import type { Ref } from '../../../libs/domain/work-item.ts';
import { auditEvent, type FieldsOf } from '../../../libs/event-log/audit-event.ts';
import { formatRef, parseRef, refKey } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { listDamaged } from '../../../libs/store/damage.ts';
import { ifUnreadable } from '../../../libs/store/table.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { ApiError, byRef, counted } from '../api.ts';
import { askDispatcher } from '../ask.ts';
import { readSession, readStates, unsavedWork } from '../sessions/facts.ts';
import { awaitClose, wordClose } from '../sessions/waits.ts';
import { type Identity, identify, knownItem } from './find.ts';

const ITEMS_AT_ONCE = 16;

interface Target {
  named: Ref;
  ref: string;
  known?: Identity & { record: WorkItemRecord };
  /** Its record cannot be read. */
  damaged?: Identity;
}

type ItemReset = ActionOutcome & { hadState: boolean };

export async function reset(context: ServiceContext, request: ResetRequest): Promise<ActionOutcome> {
  const { all, dryRun, actor } = request;
  const texts = request.ref === undefined ? request.refs : [request.ref, ...request.refs];
  if (all && texts.length > 0) throw new ApiError(400, 'give `refs` or `all`, not both');
  if (!all && texts.length === 0) throw new ApiError(400, 'name what to reset, with `refs` or `all`');
  const targets = all ? await everyTarget(context) : await namedTargets(context, texts);
  if (targets.length === 0) {
    if (!dryRun) await logReset(context, { actor, found: false, removed: [], was_live: false });
    return failed('nothing to reset');
  }

  const results: ItemReset[] = [];
  const resetOne = (target: Target): Promise<ItemReset> =>
    (dryRun ? previewReset(context, target) : resetItem(context, target, actor)).catch((error: unknown) => ({
      ...failed(`${target.ref}: ${errorText(error)}`),
      hadState: false,
    }));
  for (let at = 0; at < targets.length; at += ITEMS_AT_ONCE)
    results.push(...(await Promise.all(targets.slice(at, at + ITEMS_AT_ONCE).map(resetOne))));

  const done = targets.filter((_target, index) => results[index]?.hadState);
  return combined(
    ...results,
    warned(...new Set(done.flatMap(({ named }) => respawnWarnings(settingsFor(context.config(), named))))),
    succeeded(`${dryRun ? 'would reset' : 'reset'} ${counted(done.length, 'work item')}`),
  );
}

async function everyTarget({ store }: ServiceContext): Promise<Target[]> {
  const records = await store.records.all();
  const damaged = (await listDamaged(store)).filter(({ itemId }) => !records.has(itemId));
  return [...records]
    .filter(([, record]) => resettablePieces(record).length > 0)
    .map(([itemId, record]): Target => ({ named: record.item, ref: formatRef(record.item), known: { itemId, record } }))
    .concat(damaged.map(({ itemId, named }) => ({ named, ref: formatRef(named), damaged: { itemId } })))
    .sort(byRef);
}

/** Two spellings of a ref, or a repository's old and new name, are one work item. */
async function namedTargets({ store, config }: ServiceContext, texts: string[]): Promise<Target[]> {
  const targets = new Map<string, Target>();
  for (const named of texts.map((text) => parseRef(text, config()))) {
    const itemId = await store.itemIdOf(named);
    const known = await knownItem(store, itemId).catch(ifUnreadable(null));
    const damaged = itemId && known === null ? { itemId } : undefined;
    targets.set(itemId ?? refKey(named), {
      named,
      ref: known?.ref ?? formatRef(named),
      known: known ?? undefined,
      damaged,
    });
  }
  return [...targets.values()];
}

function respawnWarnings({ control, spawnOnUnmatched }: Settings): string[] {
  if (spawnOnUnmatched === 'never' || (control.enabled && control.requireStartCommand)) return [];
  const setting = `routing.control.${control.enabled ? 'requireStartCommand' : 'enabled'}`;
  const remedy = spawnOnUnmatched === 'labeled' ? ' Take the label off to prevent that.' : '';
  return [`${setting} is off, so the next authorized comment can respawn a reset work item at once.${remedy}`];
}

function logReset({ audit }: ServiceContext, fields: FieldsOf<'session.reset'>): Promise<void> {
  return audit.alone(auditEvent('session.reset', { source: 'sessions', ...fields }));
}

function nothingToReset(ref: string): ItemReset {
  return { ...succeeded(`${ref}: nothing to reset`), exitCode: 1, hadState: false };
}

/** A work item with no record gets a tombstone too, since a start may be in flight or an import may follow. */
async function resetItem(
  context: ServiceContext,
  { named, ref, known, damaged }: Target,
  actor: string,
): Promise<ItemReset> {
  const log = (fields: FieldsOf<'session.reset'>): Promise<void> =>
    logReset(context, { work_item: ref, actor, ...fields });
  const { itemId, record, found } = known ?? damaged ?? (await identify(context, named)) ?? {};
  const result =
    itemId === undefined
      ? undefined
      : await askDispatcher(context, itemId, { action: { verb: 'reset' }, actor, found }).catch(
          async (error: unknown) => {
            await log({ level: 'warning', error: errorText(error) });
            throw error;
          },
        );
  if (!itemId || result?.effect !== 'reset') {
    await log({ found: false, removed: [], was_live: false });
    return nothingToReset(ref);
  }

  const { removed = [], followUp } = result;
  const report = followUp ? await awaitClose(context, itemId, followUp) : undefined;
  const givenUp = record?.givenUp.length ?? 0;
  const outcome = combined(
    followUp && wordClose(ref, report, settingsFor(context.config(), named)),
    report?.checkout === 'kept' && failed(`${ref}: the checkout could not be removed; remove it by hand`),
    givenUp > 0 && succeeded(`${ref}: discarded ${counted(givenUp, 'given-up message')}`),
    removed.length > 0 && succeeded(`${ref}: removed ${removed.join(', ')}`),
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
async function previewReset(context: ServiceContext, { ref, known, damaged }: Target): Promise<ItemReset> {
  if (damaged)
    return {
      ...succeeded(`${ref}: would replace its record, which cannot be read, and end any session`),
      hadState: true,
    };
  const pieces = known ? resettablePieces(known.record) : [];
  if (!known || pieces.length === 0) return nothingToReset(ref);
  const { itemId, record } = known;
  const facts = await readSession(context, itemId);
  // The stored state, even an earlier session's, is what has the agent and the checkout.
  const state = (await readStates(context.store, [itemId])).get(itemId);
  const unsaved = await unsavedWork(context, { ...facts, itemId, state });

  const lines: string[] = [];
  if (state?.agent) lines.push('would end a live session');
  if (facts?.waiting.length) lines.push(`would discard ${counted(facts.waiting.length, 'queued message')}`);
  if (record.givenUp.length > 0) lines.push(`would discard ${counted(record.givenUp.length, 'given-up message')}`);
  if (state?.checkout) lines.push(`would remove the workspace checkout ${state.checkout.path}`);
  if (unsaved !== 'unknown') lines.push(...unsaved.map((work) => `would set aside unsaved work: ${work}`));
  lines.push(`would remove ${pieces.join(', ')}`);
  const doubt = `${ref}: its runner has not answered, so the checkout may hold uncommitted work`;
  const preview = succeeded(...lines.map((line) => `${ref}: ${line}`));
  return { ...combined(preview, unsaved === 'unknown' && warned(doubt)), hadState: true };
}
