import type { OperatorEvent, OperatorResult } from '../../../../libs/domain/inbox/operator-events.ts';
import { spend } from '../budgets.ts';
import type { Decision } from '../decision.ts';
import { linkPull } from '../link-pull.ts';
import { close, control } from './control.ts';
import { ask, reply } from './conversation.ts';
import { drop, release, retry } from './deliveries.ts';
import { move, wake } from './hosting.ts';
import { importItem } from './import-item.ts';
import { reset } from './reset.ts';

export function onOperator(decision: Decision, event: OperatorEvent): void {
  const result = act(decision, event);
  decision.effects.push({ type: 'reply', requestId: event.requestId, result });
}

function act(decision: Decision, event: OperatorEvent): OperatorResult {
  const { action } = event;
  switch (action.verb) {
    case 'control':
      return control(decision, event, action);
    case 'close':
      return close(decision, event, action);
    case 'reply':
      return reply(decision, event, action);
    case 'ask':
      return ask(decision, event, action);
    case 'link-pr':
      if (!decision.openSession) return { effect: 'rejected', reason: 'no-session' };
      return { effect: linkPull(decision, action.pull) === 'linked' ? 'linked' : 'noop' };
    case 'reset':
      return reset(decision, event);
    case 'retry':
      return retry(decision, event, action);
    case 'release':
      return release(decision, event, action);
    case 'drop':
      return drop(decision, event, action);
    case 'wake':
      return wake(decision);
    case 'move':
      return move(decision, event, action);
    case 'spend':
      spend(decision, action.usage);
      return { effect: 'recorded' };
    case 'import':
      return importItem(decision, event, action);
  }
}
