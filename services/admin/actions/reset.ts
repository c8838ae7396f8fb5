import { type ActionOutcome, combined, failed, succeeded, warned } from '../../../libs/api/action-outcome.ts';
import type { ResetRequest } from '../../../libs/api/requests.ts';
import type { Config } from '../../../libs/config/schema.ts';
import { resettablePieces } from '../../../libs/domain/record.ts';
import type { Ref } from '../../../libs/domain/work-item.ts';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import { formatRef, parseRef, refKey } from '../../../libs/platform/refs.ts';
import { errorText } from '../../../libs/runtime/error-text.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { ApiError } from '../api-error.ts';
import { counted } from '../counted.ts';
import { previewReset } from './preview-reset.ts';
import { type ItemReset, resetItem, type Target } from './reset-item.ts';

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
