import { type Place, workItemId } from '../../../libs/domain/work-item.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { findSession } from '../pulls/find-session.ts';
import { untilRouted } from '../pulls/until-routed.ts';

/** Half of the time that a webhook has for its answer. */
const PATIENCE_MS = 750;

/** One ticket's webhooks share a wait, so they leave it in the order that they came. */
const waits = new Map<string, Promise<unknown>>();

/** Lets what was written just before, on the other pull requests of this ticket's session, go first. */
export function awaitLinkedPulls(context: ServiceContext, ticket: Place): Promise<unknown> {
  const id = workItemId(ticket);
  const wait =
    waits.get(id) ??
    findSession(context.store, ticket)
      .then((record) => {
        const others = (record?.pulls ?? []).map(({ place }) => workItemId(place)).filter((each) => each !== id);
        return untilRouted(context, others, PATIENCE_MS);
      })
      // Only the write may refuse a webhook.
      .catch(() => {})
      .finally(() => waits.delete(id));
  waits.set(id, wait);
  return wait;
}
