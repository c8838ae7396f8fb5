import { createHash } from 'node:crypto';
import type { ProcessLookup } from '../../../../libs/domain/lookup.ts';
import type { ProcessResult } from '../../../../libs/domain/process/requests.ts';
import type { Walked } from '../../../../libs/domain/process/state.ts';
import { type Place, placeOf, workItemId } from '../../../../libs/domain/work-item.ts';
import type { EventName } from '../../../../libs/event-log/catalogue/catalogue.ts';
import { stepProcess } from '../../../../libs/process/engine/engine.ts';
import type { ProcessInput, ProcessOutput, Stepped } from '../../../../libs/process/engine/types.ts';
import { checklistText } from '../../../../libs/process/words/checklist.ts';
import { errorText } from '../../../../libs/text/error-text.ts';
import type { Decision } from '../decision.ts';
import { tellAgent } from '../send.ts';

/** Runs `act` if the work item walks the process. If it throws, it is undone and told, and the event is still delivered. */
export function whenWalking<Result>(decision: Decision, act: (walked: Walked) => Result): Result | undefined {
  const { process: walked } = decision.record;
  if (!walked || !decision.settings.graph.enabled) return undefined;
  const [before, effectCount] = [structuredClone(walked), decision.effects.length];
  try {
    return act(walked);
  } catch (error) {
    decision.effects.length = effectCount;
    decision.record.process = before;
    decision.log('graph.link_failed', { error: errorText(error) });
    tellTicket(
      decision,
      `**The process failed on the latest event, and stays at \`${before.state.node}\`.** Comments still reach the agent. On the host, \`the-loop events --work-item '${decision.ref}' --level error\` shows the cause.`,
    );
    return undefined;
  }
}

export function step(decision: Decision, walked: Walked, input: ProcessInput): ProcessResult {
  return adopt(decision, walked, stepProcess(walked.state, input, walked.policy));
}

/** Makes a step of the engine real. */
export function adopt(decision: Decision, walked: Walked, { state, outputs, result }: Stepped): ProcessResult {
  walked.state = state;
  for (const output of outputs) carryOut(decision, walked, output);
  if (outputs.length > 0) mirror(decision);
  return { ...result, currentNode: state.node };
}

function carryOut(decision: Decision, walked: Walked, output: ProcessOutput): void {
  switch (output.type) {
    case 'checklist': {
      const secret = createHash('sha256').update(`${decision.circumstances.seed}/checklist`).digest('hex');
      walked.checklistEdits = undefined;
      walked.checklistTag = `<!-- the-loop:checklist:${secret.slice(0, 16)} -->`;
      tellTicket(decision, `${checklistText(decision.settings.control.keywords.execute)}\n${walked.checklistTag}`);
      break;
    }
    case 'assignment':
      // The briefing that is still to come says as much.
      if (decision.openSession?.briefed || walked.state.parked?.reason !== 'selection')
        tellAgent(decision, output.text);
      break;
    case 'comment':
      tellTicket(decision, output.text);
      break;
    case 'reply':
      tellTicket(decision, output.text, output.place);
      break;
    case 'phase': {
      walked.phase = output.phase;
      const change = {
        ref: decision.ref,
        place: placeOf(decision.record.item),
        add: output.add,
        remove: output.remove,
      };
      decision.effects.push({ type: 'label', change });
      break;
    }
    case 'alert':
      if (output.event !== 'work-item-complete') decision.alert('awaiting-input', 'gate');
      break;
    case 'audit':
      decision.log<EventName>(output.event, output.fields);
      break;
    default:
      output satisfies never;
  }
}

export function tellTicket(decision: Decision, body: string, place?: Place): void {
  decision.notify({ kind: 'report', topic: 'process', body }, place);
}

export function lookUp(decision: Decision, question: ProcessLookup): void {
  const itemId = workItemId(decision.record.item);
  decision.effects.push({ type: 'lookup', lookup: { kind: 'process', itemId, question } });
}

/** Has the runner copy the record's state into the spec folder. */
export function mirror({ openSession: session, record, effects }: Decision): void {
  if (session)
    effects.push({ type: 'task', runner: session.runner, task: { kind: 'mirror', itemId: workItemId(record.item) } });
}
