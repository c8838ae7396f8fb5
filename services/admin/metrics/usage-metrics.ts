import { usageQuerySchema } from '../../../libs/api/usage.ts';
import type { UsageEntry } from '../../../libs/store/usage-ledger.ts';
import { groupUsage, sumUsage } from '../report-usage.ts';
import { metric } from './metric.ts';

export const USAGE_METRIC_DAYS = 30;
/** Each label value is a time series, so the smaller users are summed as `other`. */
const MOST_LABELS = USAGE_METRIC_DAYS;

const MEASURES = [
  ['tokens', 'tokens', 'Tokens of every kind'],
  ['turns', 'turns', 'Turns'],
  ['costUsd', 'cost_usd', 'Cost that harnesses reported'],
] as const;

export function usageMetrics(entries: readonly UsageEntry[]): object[] {
  return usageQuerySchema.shape.by.unwrap().options.flatMap((by) => {
    const rows = groupUsage(entries, by);
    const rest = rows.splice(MOST_LABELS);
    if (rest.length > 0) rows.push({ ...sumUsage(rest), name: 'other' });
    return MEASURES.map(([measure, name, help]) =>
      metric(
        'gauge',
        `the_loop_usage_${name}_by_${by}`,
        `${help} in the last ${USAGE_METRIC_DAYS} UTC days.`,
        rows.flatMap(({ name: label, [measure]: value }) =>
          value === undefined ? [] : { labels: { [by]: label }, value },
        ),
      ),
    );
  });
}
