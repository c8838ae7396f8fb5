import type { SessionView } from '../../../libs/api/session-view.ts';
import type { Config } from '../../../libs/config/schema.ts';
import { HOLD_EXPLANATIONS } from '../../../libs/domain/message.ts';
import { attachCommand } from '../../../libs/domain/terminal.ts';
import { NO_USAGE } from '../../../libs/domain/usage.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { cleanText } from '../../../libs/text/clean-text.ts';
import { OVER_BUDGET } from '../deliveries/list.ts';
import { readSessions, type SessionFacts } from './facts.ts';

const time = (at: number): string => new Date(at).toISOString();

export async function viewSessions(context: ServiceContext): Promise<SessionView[]> {
  const config = context.config();
  return (await readSessions(context, await context.store.records.where('started'))).map((facts) =>
    viewSession(facts, config),
  );
}

export function viewSession(facts: SessionFacts, config: Config): SessionView {
  const { ref, record, wanted, state, waiting } = facts;
  const { socket } = config.routing.tmux;
  const { item, control, process } = record;
  const tmuxName = state?.tmuxName;
  return {
    ref,
    workItem: { ref, provider: 'github', owner: item.owner, repo: item.repo, number: item.number },
    url: item.url,
    title: cleanText(item.title).text,
    harness: wanted.harness,
    harnessSessionId: state?.conversationId ?? state?.agent?.conversationId ?? '',
    cwd: state?.cwd ?? '',
    tmuxTarget: tmuxName ?? '',
    attachCommand: tmuxName ? attachCommand({ tmuxName, socket, runner: wanted.runner }) : null,
    runner: wanted.runner,
    status: wanted.status === 'active' && state?.activity === 'dead' ? 'dead' : wanted.status,
    state: state?.activity ?? (wanted.status === 'closed' ? 'closed' : 'starting'),
    control: control
      ? { command: control.command, source: control.source, actor: control.actor, requestedAt: time(control.at) }
      : null,
    createdAt: time(wanted.createdAt),
    lastEventAt: wanted.lastEventAt ? time(wanted.lastEventAt) : null,
    queued: waiting.length,
    givenUp: record.givenUp.length,
    held: viewHold(facts),
    lastError: state?.failure?.error ?? record.givenUp.at(-1)?.error ?? null,
    degraded: state?.degraded ?? null,
    awaitingInput: wanted.askedAt !== undefined,
    usage: record.spending?.total ?? NO_USAGE,
    process:
      process && config.routing.graph.enabled
        ? { phase: process.phase, node: process.state.node, waitingFor: process.state.parked?.reason ?? null }
        : null,
    pullRequests: (record.pulls ?? []).map(({ place }) => ({
      ref: formatRef(place),
      url: new URL(`/${place.owner}/${place.repo}/pull/${place.number}`, item.url).href,
    })),
  };
}

/** Nobody asked for a budget's pause, so it is named even before a message waits. */
function viewHold({ record, wanted, hold }: SessionFacts): SessionView['held'] {
  if (wanted.status === 'paused' && wanted.isOverBudget && (!hold || hold.reason === 'paused'))
    return { reason: 'paused', explanation: OVER_BUDGET, since: time(hold?.since ?? record.updatedAt) };
  return hold ? { reason: hold.reason, explanation: HOLD_EXPLANATIONS[hold.reason], since: time(hold.since) } : null;
}
