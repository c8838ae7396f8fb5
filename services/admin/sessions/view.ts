import type { SessionView } from '../../../libs/api/session-view.ts';
import type { Config } from '../../../libs/config/schema.ts';
import { settingsFor } from '../../../libs/config/settings.ts';
import { HOLD_EXPLANATIONS } from '../../../libs/domain/message.ts';
import { attachCommand } from '../../../libs/domain/notice.ts';
import { NO_USAGE } from '../../../libs/domain/usage.ts';
import { type Place, workItemId } from '../../../libs/domain/work-item.ts';
import { formatRef, formatRepository } from '../../../libs/platform/refs.ts';
import { platformOf } from '../../../libs/platform/registry.ts';
import { tmuxSocketOf } from '../../../libs/runtime/state-paths.ts';
import { cleanText } from '../../../libs/text/clean-text.ts';
import { isoTime } from '../api.ts';
import { OVER_BUDGET } from '../deliveries/list.ts';
import type { SessionFacts } from './facts.ts';
import { viewRequests } from './requests.ts';

export function statusOf({ wanted, state }: SessionFacts): SessionView['status'] {
  return wanted.status === 'active' && state?.activity === 'dead' ? 'dead' : wanted.status;
}

export function activityOf({ wanted, state }: SessionFacts): SessionView['state'] {
  return state?.activity ?? (wanted.status === 'closed' ? 'closed' : 'starting');
}

export function branchOf({ wanted, state }: SessionFacts): string | undefined {
  return state?.checkout?.branch ?? wanted.progress?.branch;
}

function viewPull({ record, wanted }: SessionFacts, place: Place): SessionView['pullRequests'][number] {
  const { end, tally } = wanted.progress?.pulls?.[workItemId(place)] ?? {};
  const ownEnd = wanted.closing?.reason === 'pr-merged' ? 'merged' : record.state?.open === false ? 'closed' : 'open';
  const state = place === record.item ? ownEnd : (end ?? 'open');
  return {
    ref: formatRef(place),
    url: platformOf(place).pullUrl(record.item.url, place),
    state,
    checks: tally ?? null,
  };
}

export function viewSession(facts: SessionFacts, config: Config): SessionView {
  const { ref, record, wanted, state, waiting } = facts;
  const { item, control, process } = record;
  const { graph } = settingsFor(config, item);
  const tmuxName = state?.tmuxName;
  const socket = tmuxSocketOf(config, state ?? {});
  return {
    ref,
    workItem: { ref, provider: item.provider, owner: item.owner, repo: item.repo, number: item.number },
    repository: formatRepository(item),
    url: item.url,
    startedBy: wanted.startedBy ?? null,
    branch: branchOf(facts) ?? null,
    plan: wanted.progress?.plan ?? [],
    title: cleanText(item.title).text,
    harness: wanted.harness,
    harnessSessionId: state?.conversationId ?? state?.agent?.conversationId ?? '',
    cwd: state?.cwd ?? '',
    tmuxTarget: tmuxName ?? '',
    tmuxSocket: socket,
    attachCommand: tmuxName ? attachCommand({ tmuxName, socket, runner: wanted.runner }) : null,
    runner: wanted.runner,
    status: statusOf(facts),
    state: activityOf(facts),
    control: control ? { ...control, requestedAt: isoTime(control.at) } : null,
    createdAt: isoTime(wanted.createdAt),
    lastEventAt: wanted.lastEventAt ? isoTime(wanted.lastEventAt) : null,
    queued: waiting.length,
    givenUp: record.givenUp.length,
    held: viewHold(facts),
    lastError: state?.failure?.error ?? record.givenUp.at(-1)?.error ?? null,
    degraded: state?.degraded ?? null,
    awaitingInput: wanted.askedAt !== undefined,
    question: (wanted.askedAt !== undefined && wanted.question) || null,
    requests: viewRequests(record),
    usage: record.spending?.total ?? NO_USAGE,
    process:
      process && graph.enabled
        ? { phase: process.phase, node: process.state.node, waitingFor: process.state.parked?.reason ?? null }
        : null,
    pullRequests: (record.pulls ?? []).map(({ place }) => viewPull(facts, place)),
    ownPullRequest: item.kind === 'pull' ? viewPull(facts, item) : null,
  };
}

/** Nobody asked for a budget's pause, so it is named even before a message waits. */
function viewHold({ record, wanted, hold }: SessionFacts): SessionView['held'] {
  if (wanted.status === 'paused' && wanted.isOverBudget && (!hold || hold.reason === 'paused'))
    return { reason: 'paused', explanation: OVER_BUDGET, since: isoTime(hold?.since ?? record.updatedAt) };
  return hold ? { reason: hold.reason, explanation: HOLD_EXPLANATIONS[hold.reason], since: isoTime(hold.since) } : null;
}
