import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import { type Place, placeOf, workItemId } from '../../../libs/domain/work-item.ts';

/** Each costs three requests, which the first prompt waits for. */
const MOST_PULLS = 5;

export function notePullBeforeStart(record: WorkItemRecord, pull: Place): void {
  record.pullsBeforeStart = latest([...(record.pullsBeforeStart ?? []), placeOf(pull)]);
}

/** The pull requests whose reviews belong in the work item's briefing. */
export function briefedPulls({ item, pulls = [], pullsBeforeStart = [] }: WorkItemRecord): Place[] {
  return item.kind === 'pull' ? [placeOf(item)] : latest([...pulls.map(({ place }) => place), ...pullsBeforeStart]);
}

function latest(pulls: Place[]): Place[] {
  const isLastMention = (pull: Place, index: number): boolean =>
    pulls.findLastIndex((other) => workItemId(other) === workItemId(pull)) === index;
  return pulls.filter(isLastMention).slice(-MOST_PULLS);
}
