import { type ActionOutcome, combined, failed, succeeded } from '../../../libs/api/action-outcome.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import type { Ref } from '../../../libs/domain/work-item.ts';
import { auditEvent, type FieldsOf } from '../../../libs/event-log/audit-event.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import { errorText } from '../../../libs/runtime/error-text.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { askDispatcher } from '../ask-dispatcher.ts';
import { counted } from '../counted.ts';
import { awaitClose, wordClose } from './await-close.ts';
import { type Identity, identify } from './identify.ts';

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
