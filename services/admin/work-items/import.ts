import { isKnownHarness } from '../../../libs/agents/registry.ts';
import {
  type ImportedItem,
  type ImportOutcome,
  importOutcomeSchema,
  importRequestSchema,
} from '../../../libs/api/requests.ts';
import { settingsFor } from '../../../libs/config/settings.ts';
import { importRefusal } from '../../../libs/domain/record.ts';
import { type Place, placeOf, type Ref, workItemId } from '../../../libs/domain/work-item.ts';
import { parseRef } from '../../../libs/platform/refs.ts';
import { platformOf } from '../../../libs/platform/registry.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { markSettled } from '../../../libs/store/seen.ts';
import { type Api, ApiError, takes } from '../api.ts';
import { askDispatcher, lookUpTicket } from '../ask.ts';
import { knownItem } from './find.ts';

export function importRoutes(api: Api, context: ServiceContext): void {
  const route = takes('Take over what the Python tool knew of a work item', importRequestSchema, importOutcomeSchema);
  api.post('/import', route, ({ body: { item, actor, dryRun } }) => {
    const ref = parseRef(item.ref, context.config());
    const harness = item.session?.harness;
    if (harness !== undefined && !isKnownHarness(settingsFor(context.config(), ref), harness))
      throw new ApiError(409, `its agent "${harness}" is unknown; add it to routing.harnesses`);
    return dryRun ? predict(context, ref, item) : importItem(context, ref, item, actor);
  });
}

async function predict(context: ServiceContext, ref: Ref, { control, session }: ImportedItem): Promise<ImportOutcome> {
  // It fails here as the import would, if the tracker does not have the ticket.
  if (control || session) await lookUpTicket(context, ref);
  const known = await knownItem(context.store, await context.store.itemIdOf(ref));
  return { outcome: (known && importRefusal(known.record)) ?? 'imported', notes: [] };
}

async function importItem(
  context: ServiceContext,
  ref: Ref,
  item: ImportedItem,
  actor: string,
): Promise<ImportOutcome> {
  const { control, session, settled } = item;
  // First, so that an import which stops half way has still made nothing replayable.
  const added = await markSettled(context.store, ref.host, settled);
  if (!control && !session) return { outcome: added > 0 ? 'imported' : 'already-known', notes: [] };

  const found = await lookUpTicket(context, ref);
  const notes: string[] = [];
  if (session && !found.ticket.open)
    notes.push(`it is closed on ${platformOf(ref).title}; end it with \`the-loop sessions close\``);
  const pulls = await lookUpPulls(context, item.pulls, notes);
  const action = { verb: 'import', control, session, pulls } as const;
  const { effect, reason } = await askDispatcher(context, workItemId(found.item), { action, actor, found });
  if (effect === 'imported') return { outcome: effect, notes };
  return { outcome: importOutcomeSchema.shape.outcome.parse(reason), notes: [] };
}

/** A pull request that is gone is left out. Any other failure fails the item, since a repeat would not add the link. */
async function lookUpPulls(context: ServiceContext, refs: string[], notes: string[]): Promise<Place[]> {
  const places: Place[] = [];
  for (const ref of refs) {
    try {
      places.push(placeOf((await lookUpTicket(context, parseRef(ref, context.config()))).item));
    } catch (error) {
      if (!(error instanceof ApiError && error.statusCode === 404)) throw error;
      notes.push(`a pull request was not linked: ${error.message}`);
    }
  }
  return places;
}
