import type { Step } from '../../../libs/api/explanation.ts';
import { HOLD_EXPLANATIONS, holdReasonSchema } from '../../../libs/domain/message.ts';
import { catalogue } from '../../../libs/event-log/catalogue/catalogue.ts';
import type { EventType } from '../../../libs/event-log/catalogue/event-type.ts';
import type { LogLine } from '../../../libs/event-log/log-line.ts';
import { dropReason } from './drop-reasons.ts';

const types: Record<string, EventType | undefined> = catalogue;

/** One line of the log as a sentence. */
export function wordStep(line: LogLine): Step {
  const { ts: at, event, level, comment_url: url } = line;
  return { at, event, level, text: sentence(line), link: typeof url === 'string' ? url : undefined };
}

function sentence(line: LogLine): string {
  const { event, actor, command, error } = line;
  const by = actor ? ` by ${actor}` : '';
  const what = line.spawn ? 'The start' : `A message${by}`;
  switch (event) {
    case 'webhook.received':
      return `Received by webhook (${line.gh_event}).`;
    case 'dispatch.queued':
      return `${what} was queued for the agent.`;
    case 'dispatch.succeeded':
      return `Delivered to the agent after ${(Number(line.latency_ms ?? 0) / 1000).toFixed(2)} s.`;
    case 'dispatch.held': {
      const reason = holdReasonSchema.safeParse(line.reason).data;
      return `Held, because ${reason ? HOLD_EXPLANATIONS[reason] : line.reason}.`;
    }
    case 'dispatch.failed':
      return `Attempt ${line.attempt} failed: ${error}`;
    case 'poll.comment_failed':
      return `Given up after attempt ${line.attempts}: ${error}`;
    case 'routing.dropped':
    case 'dispatch.dropped':
      return `Not passed on, because ${dropReason(line).why}.`;
    case 'routing.state_changed':
      return `The ticket was ${line.state}${by}.`;
    case 'control.command':
      return `The command ${command}${by} was applied (${line.effect}).`;
    case 'control.rejected':
      return `The command ${command}${by} was refused, because ${dropReason(line).why}.`;
    default: {
      const { summary = `${event}.`, fields = [] } = types[event] ?? {};
      const details = fields.filter((name) => line[name] !== undefined).map((name) => `${name}: ${line[name]}`);
      return details.length > 0 ? `${summary} (${details.join(', ')})` : summary;
    }
  }
}
