import { z } from 'zod';
import { needsSchema } from '../../../libs/api/console.ts';
import { attentionSchema } from '../../../libs/api/diagnosis.ts';
import { statusSchema, summarizeStatus } from '../../../libs/api/status.ts';
import { usageOverviewSchema, usageQuerySchema, usageReportSchema } from '../../../libs/api/usage.ts';
import { catalogue } from '../../../libs/event-log/catalogue/catalogue.ts';
import { logLineSchema } from '../../../libs/event-log/log-line.ts';
import {
  cursorSchema,
  eventFilterSchema,
  type Tail,
  tailEvents,
  tailSchema,
} from '../../../libs/event-log/read-events.ts';
import { formatRef, parseRef } from '../../../libs/platform/refs.ts';
import { listStuck } from '../../../libs/queue/consume.ts';
import { setAsideTable } from '../../../libs/queue/set-aside.ts';
import { fullDisks } from '../../../libs/runtime/disk.ts';
import { VERSION } from '../../../libs/runtime/version.ts';
import { readConfigWarnings } from '../../../libs/store/config-warnings.ts';
import { listKnownDamaged } from '../../../libs/store/damage.ts';
import { readLackingPermissions } from '../../../libs/store/permissions.ts';
import { readSlowedPolling } from '../../../libs/store/polls.ts';
import { listRunners } from '../../../libs/store/runners.ts';
import { ifUnreadable } from '../../../libs/store/table.ts';
import { lastDays, readUsage } from '../../../libs/store/usage-ledger.ts';
import { type AdminContext, type Api, counted, reads } from '../api.ts';
import { USAGE_DAYS } from '../listing/row.ts';
import { readListedUsage } from '../listing/usage.ts';
import { readStates } from '../sessions/facts.ts';
import { knownItem } from '../work-items/find.ts';
import { AttentionReader } from './attention.ts';
import { overviewOf, reportUsage } from './usage.ts';

const healthSchema = z.object({ status: z.string(), version: z.string() });
const needsQuery = z.object({ limit: z.coerce.number().int().min(1).max(200).default(20) });
const tailQuery = eventFilterSchema.extend({ cursor: cursorSchema.optional() });

export function statusRoutes(api: Api, context: AdminContext): void {
  const { store, config } = context;
  const health = reads('Tell whether the service has its Redis', healthSchema);
  api.get('/health', { ...health, config: { openTo: 'everyone' } }, async () => {
    await store.ping();
    return { status: 'ok', version: VERSION };
  });
  api.get('/status', reads('Tell which services run', statusSchema), async () => {
    const heartbeats = [...(await store.heartbeats.all()).values()];
    return summarizeStatus(config(), heartbeats, await readWarnings(context), await listRunners(store));
  });
  const attention = new AttentionReader(context);
  api.get('/attention', reads('List what needs a person', attentionSchema.array()), () => attention.list());
  const needs = reads('The same by work item, with its requests and messages', needsSchema, needsQuery);
  api.get('/needs', needs, ({ query }) => attention.byWorkItem(query.limit));

  const overview = reads(
    'Sum up usage in every way, with outcomes',
    usageOverviewSchema,
    usageQuerySchema.pick({ days: true }),
  );
  api.get('/usage/overview', overview, async ({ query: { days } }) =>
    days === USAGE_DAYS
      ? readListedUsage(store, await (await context.listing.current()).counts())
      : overviewOf(await readUsage(store, lastDays(days, Date.now())), days),
  );
  api.get('/usage', reads('Sum up tokens, turns and reported cost', usageReportSchema, usageQuerySchema), ({ query }) =>
    reportUsage(context, query),
  );

  /** Only the config tells whose a bare ref or a URL is. */
  function tail({ cursor, workItem, ...filter }: z.infer<typeof tailQuery>): Promise<Tail> {
    const ref = workItem && formatRef(parseRef(workItem, config()));
    return tailEvents(config().eventLog.path, { ...filter, workItem: ref }, cursor);
  }
  const last = reads('Read the last matching events, oldest first', logLineSchema.array(), eventFilterSchema);
  api.get('/events', last, async ({ query }) => (await tail(query)).events);
  const follow = 'Follow the log: the last events, or with a cursor those since the answer that gave it';
  api.get('/events/tail', reads(follow, tailSchema, tailQuery), ({ query }) => tail(query));
  api.get('/events/types', reads('Describe each event type', z.record(z.string(), z.string())), async () =>
    Object.fromEntries(Object.entries(catalogue).map(([name, { summary }]) => [name, summary])),
  );
}

async function readWarnings({ store, lanes, config, listing }: AdminContext): Promise<string[]> {
  const warnings = [
    ...(await readConfigWarnings(store)),
    ...(await store.durabilityProblems()),
    ...(await readLackingPermissions(store)),
    ...(await readSlowedPolling(store)),
  ];
  for (const [itemId, { degraded }] of await readStates(
    store,
    await (await listing.current()).ids({ tag: 'degraded' }),
  )) {
    const known = degraded && (await knownItem(store, itemId).catch(ifUnreadable(undefined)));
    if (known) warnings.push(`${known.ref}: ${degraded}`);
  }
  for (const ref of (await listKnownDamaged(store)).map(({ named }) => formatRef(named)))
    warnings.push(`${ref}: its stored record cannot be read; \`the-loop sessions reset ${ref}\` mends it`);
  const causes = new Set((await listStuck(store, lanes.unvetted)).map(({ tries }) => tries.error));
  warnings.push(...[...causes].map((cause) => `comments wait to be judged, as ${cause}`));
  warnings.push(...fullDisks(config()));
  const setAside = await setAsideTable(store).size();
  if (setAside > 0)
    warnings.push(`${counted(setAside, 'message')} set aside after an error; see \`the-loop deliveries list\``);
  return warnings;
}
