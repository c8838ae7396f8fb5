import { type Place, placeOf, workItemId } from '../../../libs/domain/work-item.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { Decision } from './decision.ts';

/** From now on the pull request's events reach this work item, whatever GitHub says of the link. */
export function linkPull(decision: Decision, pull: Place): 'linked' | 'known' {
  const { record } = decision;
  const pullId = workItemId(pull);
  if (record.pulls?.some(({ place }) => workItemId(place) === pullId)) return 'known';
  record.pulls = [...(record.pulls ?? []), { place: placeOf(pull) }];
  decision.effects.push({ type: 'link', pullId, linked: true });
  decision.log('session.pr_linked', { pull_request: formatRef(pull) });
  return 'linked';
}

export function unlinkPulls({ record, effects }: Decision): void {
  for (const { place } of record.pulls ?? []) effects.push({ type: 'link', pullId: workItemId(place), linked: false });
  record.pulls = undefined;
}
