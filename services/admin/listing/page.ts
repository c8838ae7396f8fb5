import { type Facet, facetSchema, type PageQuery, type SessionPage } from '../../../libs/api/console.ts';
import type { Config } from '../../../libs/config/schema.ts';
import { parseRef, refKey } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import type { Listing, ListingRange } from '../../../libs/store/listing.ts';
import { readSessions } from '../sessions/facts.ts';
import { viewSession } from '../sessions/view.ts';
import { countsOf, facetTag } from './row.ts';

const LINES_AT_ONCE = 500;
const SORTS = {
  recent: ['recent', 'falling'],
  newest: ['created', 'falling'],
  oldest: ['created', 'rising'],
  cost: ['cost', 'falling'],
  tokens: ['tokens', 'falling'],
} as const;

export async function readPage(context: ServiceContext, listing: Listing, query: PageQuery): Promise<SessionPage> {
  const config = context.config();
  const [{ itemIds, ...extent }, counts] = await Promise.all([choose(listing, query, config), listing.counts()]);
  const sessions = await readSessions(context, await context.store.records.getMany(itemIds));
  sessions.sort((a, b) => itemIds.indexOf(a.itemId) - itemIds.indexOf(b.itemId));
  const valuesOf = (facet: Facet): SessionPage['facets'][Facet] =>
    countsOf(counts, facet)
      .map(({ parts: [value = ''], count }) => ({ value, count }))
      .sort((a, b) => (a.value < b.value ? -1 : 1));
  return {
    ...extent,
    sessions: sessions.map((facts) => viewSession(facts, config)),
    facets: { repository: valuesOf('repository'), state: valuesOf('state'), agent: valuesOf('agent') },
  };
}

/** Where one stored range is the answer, only the page is read. Otherwise lines are read until the page is full. */
async function choose(
  listing: Listing,
  query: PageQuery,
  config: Config,
): Promise<Pick<SessionPage, 'total' | 'hasMore'> & { itemIds: string[] }> {
  const { offset, limit, sort, q = '' } = query;
  const [order, direction] = SORTS[sort];
  const tags = facetSchema.options.flatMap((facet) => (query[facet] ? facetTag(facet, query[facet]) : []));
  const ranges: ListingRange[] = order === 'recent' && tags.length > 0 ? tags.map((tag) => ({ tag })) : [{ order }];
  const sizes = await Promise.all(ranges.map((range) => listing.size(range)));
  const size = Math.min(...sizes);
  const range = ranges[sizes.indexOf(size)] ?? { order };
  const words = wordsOf(q, config);
  if (words.length === 0 && tags.length === ('tag' in range ? 1 : 0))
    return { itemIds: await listing.ids(range, offset, limit, direction), total: size, hasMore: offset + limit < size };

  const matches = (line: string): boolean =>
    tags.every((tag) => line.includes(`\n${tag}\n`)) &&
    words.every((word) => line.slice(0, line.indexOf('\n')).includes(word));
  const found = new Set<string>();
  let from = 0;
  for (; from < size && found.size <= offset + limit; from += LINES_AT_ONCE) {
    const lines = await listing.lines.getMany(await listing.ids(range, from, LINES_AT_ONCE, direction));
    for (const [itemId, line] of lines) if (matches(line)) found.add(itemId);
  }
  const itemIds = [...found].slice(offset, offset + limit);
  return { itemIds, total: from >= size ? found.size : null, hasMore: found.size > offset + limit };
}

/** A ref or a ticket's address, however it is spelt, means just that work item. */
function wordsOf(text: string, config: Config): string[] {
  try {
    return [`${refKey(parseRef(text, config))} `];
  } catch {
    return text.toLowerCase().split(/\s+/).filter(Boolean);
  }
}
