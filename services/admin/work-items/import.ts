import { isKnownHarness } from '../../../libs/agents/registry.ts';
import {
  type ImportedItem,
  type ImportOutcome,
  importOutcomeSchema,
  importRequestSchema,
} from '../../../libs/api/import.ts';
import { importRefusal } from '../../../libs/domain/record.ts';
import { type Place, placeOf, workItemId } from '../../../libs/domain/work-item.ts';
import { parseRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { markSettled } from '../../../libs/store/seen.ts';
import type { Api } from '../api.ts';
import { ApiError } from '../api.ts';
import { askDispatcher, lookUpTicket } from '../ask.ts';

export function importRoutes(api: Api, context: ServiceContext): void {
  api.post(
    '/import',
    { schema: { body: importRequestSchema, response: { 200: importOutcomeSchema } } },
    ({ body: { item, actor, dryRun } }): Promise<ImportOutcome> => {
      const harness = item.session?.harness;
      if (harness !== undefined && !isKnownHarness(context.config().routing, harness))
        throw new ApiError(409, `its agent "${harness}" is unknown; add it to routing.harnesses`);
      return dryRun ? predict(context, item) : importItem(context, item, actor);
    },
  );
}

async function predict(context: ServiceContext, item: ImportedItem): Promise<ImportOutcome> {
  const { store } = context;
  const ref = parseRef(item.ref);
  // It fails here as the import would, if GitHub does not have the ticket.
  if (item.control || item.session) await lookUpTicket(context, ref);
  const itemId = await store.itemIdOf(ref);
  const record = itemId ? await store.records.get(itemId) : undefined;
  return { outcome: (record && importRefusal(record)) ?? 'imported', notes: [] };
}

async function importItem(context: ServiceContext, item: ImportedItem, actor: string): Promise<ImportOutcome> {
  const { control, session, settled } = item;
  const ref = parseRef(item.ref);
  // First, so that an import which stops half way has still made nothing replayable.
  const added = await markSettled(context.store, ref.host, settled);
  if (!control && !session) return { outcome: added > 0 ? 'imported' : 'already-known', notes: [] };

  const found = await lookUpTicket(context, ref);
  const notes: string[] = [];
  if (session && !found.ticket.open) notes.push(`it is closed on GitHub; end it with \`the-loop sessions close\``);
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
      places.push(placeOf((await lookUpTicket(context, parseRef(ref))).item));
    } catch (error) {
      if (!(error instanceof ApiError && error.statusCode === 404)) throw error;
      notes.push(`a pull request was not linked: ${error.message}`);
    }
  }
  return places;
}
