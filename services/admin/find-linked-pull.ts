import type { Config } from '../../libs/config/schema.ts';
import type { WorkItemRecord } from '../../libs/domain/record.ts';
import { type Place, placeOf } from '../../libs/domain/work-item.ts';
import { formatRef, parseRef, refKey } from '../../libs/platform/refs.ts';
import { ApiError } from './api.ts';

/** One of a work item's pull requests, by number or ref. A number looks in the work item's own repository first. */
export function findLinkedPull({ item, pulls = [] }: WorkItemRecord, text: string, config?: Config): Place {
  const linked = [...(item.kind === 'pull' ? [placeOf(item)] : []), ...pulls.map(({ place }) => place)];
  const digits = /^#?(\d+)$/.exec(text.trim())?.[1];
  const wanted = digits ? { ...item, number: Number(digits) } : parseRef(text, config);
  const exact = linked.find((place) => refKey(place) === refKey(wanted));
  if (exact) return exact;
  const [elsewhere, another] = digits ? linked.filter(({ number }) => number === wanted.number) : [];
  if (elsewhere && !another) return elsewhere;
  const known = linked.map(formatRef).join(', ') || 'none';
  if (another) throw new ApiError(400, `several linked pull requests have that number; give one ref of: ${known}`);
  throw new ApiError(
    404,
    `${formatRef(wanted)} is not linked to ${formatRef(item)} (linked: ${known}); \`the-loop sessions link-pr\` links it`,
  );
}
