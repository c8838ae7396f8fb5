import { HOLD_EXPLANATIONS } from '../../../../libs/domain/message.ts';
import type { Activity, Progress } from '../../../../libs/domain/progress.ts';
import type { Closing, WantedSession } from '../../../../libs/domain/record.ts';
import { openRequests, REQUEST_TITLES } from '../../../../libs/domain/request.ts';
import { totalTokens } from '../../../../libs/domain/usage.ts';
import { type Place, placeOf, workItemId } from '../../../../libs/domain/work-item.ts';
import { platformOf } from '../../../../libs/platform/registry.ts';
import { awaitedBy } from '../../../../libs/process/words/status.ts';
import { inertInMarkdown } from '../../../../libs/text/inert.ts';
import type { Decision } from '../decision.ts';

const ACTIVITIES: Record<Activity, string> = {
  starting: 'starting',
  working: 'working',
  idle: 'idle',
  hibernated: 'idle',
  waiting: 'waiting for a person',
  'usage-limited': "waiting for its model's usage limit to pass",
  dead: 'not running',
  closed: 'closed',
};

const ENDINGS: Record<Closing['reason'], string> = {
  'issue-closed': 'the issue was closed',
  'pr-merged': 'the pull request was merged',
  'pr-closed': 'the pull request was closed',
  stop: 'it was stopped',
  cleanup: 'it was cleaned up',
  close: 'an operator closed it',
  reset: 'an operator reset it',
  expired: 'it was closed',
};

const count = new Intl.NumberFormat('en');

/** The status comment. For a closed session it is the summary. */
export function statusText(decision: Decision, session: WantedSession): string {
  const { record } = decision;
  const { activity, branch, plan = [] } = session.progress ?? {};
  // Without `progress` its runner says nothing of that.
  const doing = activity ? ACTIVITIES[activity] : decision.settings.progress.enabled ? 'starting' : 'active';
  const state = session.status === 'paused' ? 'paused' : openRequests(session).length > 0 ? ACTIVITIES.waiting : doing;
  const { closing } = session;
  const pulls = record.item.kind === 'pull' ? [placeOf(record.item)] : (record.pulls ?? []).map(({ place }) => place);
  const { total } = record.spending ?? {};
  const tokens = total && totalTokens(total) > 0 && `${count.format(totalTokens(total))} tokens`;
  const facts = [
    ...(closing ? [] : waitsOf(decision, session, pulls)).map((wait) => ['Waiting for', wait]),
    ['Branch', branch && inertInMarkdown(`\`${branch.replaceAll('`', '')}\``)],
    ...pulls.map((pull) => ['Pull request', pullLine(decision, session, pull)]),
    ['Cost', [total?.costUsd !== undefined && `$${total.costUsd.toFixed(2)}`, tokens].filter(Boolean).join(', ')],
  ];
  return [
    closing
      ? `**Summary:** the \`${session.harness}\` session is closed, because ${ENDINGS[closing.reason]}.`
      : `**Status:** the \`${session.harness}\` agent is ${state}.`,
    facts.flatMap(([name, value]) => (value ? `- **${name}:** ${value}` : [])).join('\n'),
    plan.length > 0 && ['**Plan**', '', ...plan.map((step) => planLine(step, !closing))].join('\n'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function planLine({ text, status }: NonNullable<Progress['plan']>[number], isOpen: boolean): string {
  return `- [${status === 'completed' ? 'x' : ' '}] ${inertInMarkdown(text)}${status === 'in_progress' && isOpen ? ' (under way)' : ''}`;
}

function pullLine({ record }: Decision, session: WantedSession, pull: Place): string {
  const { end, tally } = session.progress?.pulls?.[workItemId(pull)] ?? {};
  const results = Object.entries(tally ?? {}).flatMap(([result, number]) => (number > 0 ? `${number} ${result}` : []));
  const hasConflict = !end && session.ci?.[workItemId(pull)]?.conflict;
  const parts = [platformOf(pull).pullUrl(record.item.url, pull), end && `is ${end}`, hasConflict && 'has a conflict'];
  return parts.filter(Boolean).join(' ') + (results.length > 0 ? ` (checks: ${results.join(', ')})` : '');
}

function waitsOf({ record, settings }: Decision, session: WantedSession, pulls: Place[]): string[] {
  const { activity, hold, pulls: known = {} } = session.progress ?? {};
  const requests = openRequests(session);
  const process = settings.graph.enabled ? record.process?.state : undefined;
  const waits = [
    ...requests.map(({ code, asked, posted }) => {
      const name = `request \`${code}\``;
      return `an answer to ${posted?.url ? `[${name}](${posted.url})` : name}: it asks ${REQUEST_TITLES[asked.kind]}`;
    }),
    session.askedAt !== undefined && 'an answer to its question',
    session.status === 'paused' &&
      `\`${settings.control.keywords.resume}\`${session.isOverBudget ? ', since a budget is spent' : ''}`,
    process?.parked && awaitedBy(process, process.parked.reason),
    Object.values(session.ci ?? {}).some(({ escalatedAt }) => escalatedAt) && 'advice on checks that keep failing',
    activity === 'waiting' && requests.length === 0 && 'someone to answer the dialog in its terminal',
    hold && `the end of a hold: ${HOLD_EXPLANATIONS[hold]}`,
  ].filter((wait) => typeof wait === 'string');
  if (waits.length > 0 || (activity !== 'idle' && activity !== 'hibernated' && activity !== 'dead')) return waits;
  const open = pulls.map((pull) => known[workItemId(pull)] ?? {}).filter(({ end }) => !end);
  if (open.length === 0) return ['a comment'];
  return [open.some(({ tally }) => tally?.pending) ? 'checks, and a review' : 'a review, or the merge'];
}
