import type { Happening } from '../../../libs/domain/inbox/ticket-events.ts';
import type { Refusal } from '../../../libs/domain/notice.ts';
import type { Decision } from './decision.ts';
import { hasLabel, isEarlier, isOpen } from './ordering.ts';

/** Why this work item may not have a session, if it may not. */
export function spawnRefusal({ record, routing }: Decision, event: Happening): Refusal | undefined {
  if (routing.spawnOnUnmatched === 'never') return 'spawn-policy';
  if (!isOpen(record, event)) return 'item-closed';
  if (routing.spawnOnUnmatched === 'labeled' && !hasLabel(record, event, routing.autoExecuteLabel)) {
    return 'label-missing';
  }
  return undefined;
}

/** Whether an authorized person's event starts a session with no start command. A stop yields only to the label. */
export function startsByItself(decision: Decision, event: Happening, by: 'label' | 'activity'): boolean {
  const { control } = decision.routing;
  if (control.enabled && control.requireStartCommand) return false;
  if (decision.openSession || spawnRefusal(decision, event)) return false;
  const last = decision.record.control;
  if (!last) return true;
  if (isEarlier(event.at, last.at)) return false;
  return by === 'label' || last.command === 'start' || last.command === 'resume' || last.command === 'reset';
}
