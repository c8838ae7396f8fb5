import type { Step } from '../../../libs/api/diagnosis.ts';
import { HOLD_EXPLANATIONS, holdReasonSchema } from '../../../libs/domain/message.ts';
import { catalogue } from '../../../libs/event-log/catalogue/catalogue.ts';
import type { EventType } from '../../../libs/event-log/catalogue/event-type.ts';
import type { LogLine } from '../../../libs/event-log/log-line.ts';

interface DropReason {
  /** Completes "… because". */
  why: string;
  remedy?: string;
}

export const POST_AGAIN = 'Post it again if it still applies.';

const REASONS: Record<string, DropReason> = {
  'unauthorized-actor': {
    why: "its author is not in routing.authorizedUsers, or in its repository's own list",
    remedy: 'Add the author to routing.authorizedUsers and post it again, or repeat it as an authorized user.',
  },
  'unknown-editor': {
    why: 'a poll cannot see who made this edit, and not everyone who could have is authorized',
    remedy: 'Post it as a new comment. With a webhook, the editor is known.',
  },
  'self-authored': {
    why: "it carries the-loop's own marker",
    remedy: 'If a person wrote it, post it again without the hidden marker.',
  },
  'duplicate-delivery': { why: 'this was a repeat of one already received' },
  'awaiting-start': {
    why: 'the work item had no session',
    remedy: 'Start the work item. The agent then reads the thread so far in its first prompt.',
  },
  'already-briefed': { why: 'the agent gets it in its first prompt' },
  empty: { why: 'it has no visible text' },
  stale: { why: 'a newer command or change had been applied', remedy: POST_AGAIN },
  'before-reset': { why: 'it was written before the work item was reset', remedy: POST_AGAIN },
  'too-old': {
    why: 'it is older than retention.dedupeSeconds, so it may have been delivered before',
    remedy: POST_AGAIN,
  },
  'backlog-full': {
    why: 'too many messages were already waiting for the agent',
    remedy: 'See with `the-loop deliveries list` why they wait, and post it again once the agent has caught up.',
  },
  'session-closed': {
    why: 'the session was closed while it waited',
    remedy: 'Start the work item again. The agent then reads the thread so far in its first prompt.',
  },
  'dropped-by-operator': { why: 'an operator dropped it', remedy: POST_AGAIN },
  'ci-outdated': { why: 'the checks that it reported fail no longer' },
  'label-missing': { why: 'the ticket lacks the opt-in label', remedy: 'Add the label, then post the start again.' },
  'item-closed': { why: 'the ticket is closed', remedy: 'Reopen the ticket, then post the start again.' },
  'spawn-policy': { why: 'routing.spawnOnUnmatched is "never"', remedy: 'Change that setting, then start again.' },
  'mid-sentence': {
    why: 'the keyword stands in the middle of a sentence',
    remedy: 'Post the command on a line of its own.',
  },
  'nothing-to-resume': { why: 'there was no session to resume', remedy: 'Start the work item instead.' },
  'sent-with-review': { why: 'it goes to the agent as part of its review' },
  'ci-rounds-spent': { why: 'the agent has had its rounds of failed checks, and a person was asked to look' },
  'redis-data-lost': { why: "it is from before Redis's data was lost, and may have run already", remedy: POST_AGAIN },
  'other-assignee': { why: "it is not to the-loop's account, or routing.triggers.assignment is off" },
  'no-start-needed': { why: 'a session was open already, or a bot did it' },
  'near-miss': { why: 'it is misspelt', remedy: 'Post the command again.' },
  choice: { why: 'the config does not allow what it chose', remedy: 'The help command lists the choices.' },
  'other-label': { why: 'it is not the opt-in label' },
};

export function dropReason({ reason }: LogLine): DropReason {
  return REASONS[String(reason)] ?? { why: `of this: ${inWords(String(reason))}` };
}

const asItIs = (value: string): string => value;
const inWords = (value: string): string =>
  value.replace(/^pr-/, 'pull request ').replace(/(?<=^[a-z_-]+)[_-](?=[a-z_-]+$)/g, ' ');

/** The fields that tell a person something. The others are for `the-loop events`. */
const DETAILS: Record<string, ((value: string) => string) | undefined> = {
  ...Object.fromEntries(
    ['error', 'question', 'pull_request', 'issue', 'host', 'checks', 'unsaved', 'why'].map((name) => [name, asItIs]),
  ),
  ...Object.fromEntries(['reason', 'decision', 'outcome'].map((name) => [name, inWords])),
  actor: (name) => `by ${name}`,
  reviewer: (name) => `by ${name}`,
  branch: (name) => `branch ${name}`,
  code: (code) => `request ${code}`,
  node: (name) => `at ${name}`,
  nodes: asItIs,
  from: (name) => `from ${name}`,
  to: (name) => `to ${name}`,
  runner: (name) => `runner ${name}`,
  limit: (amount) => `the limit is ${amount}`,
  round: (number) => `round ${number}`,
  set_aside: (id) => `\`the-loop checkouts recover ${id}\` brings it back`,
};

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
    case 'dispatch.error':
      return `Set aside, because the-loop failed while handling it (${error}).`;
    case 'routing.dropped':
    case 'dispatch.dropped':
      return `Not passed on, because ${dropReason(line).why}.`;
    case 'notice.posted':
      return String(line.kind).startsWith('agent-') ? "The agent's words were posted." : 'A notice was posted.';
    case 'routing.label_changed':
      return `The opt-in label was ${line.present ? 'added' : 'removed'}${by}.`;
    case 'routing.state_changed':
      return `The ticket was ${line.state}${by}.`;
    case 'control.command':
      return `The command ${command}${by} ${line.effect === 'noop' ? 'changed nothing' : 'was applied'}.`;
    case 'control.rejected':
      return `The command ${command}${by} was refused, because ${dropReason(line).why}.`;
    default: {
      const { summary = 'Something happened that this release has no words for.', fields = [] } = types[event] ?? {};
      const details = fields.flatMap((name) => {
        const value = [line[name] ?? []].flat().join(', ');
        return (value && DETAILS[name]?.(value)) || [];
      });
      return details.length > 0 ? `${summary.replace(/\.$/, '')} (${details.join('; ')}).` : summary;
    }
  }
}
