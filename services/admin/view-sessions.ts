import type { SessionView } from '../../libs/api/session-view.ts';
import { attachCommand } from '../../libs/domain/attach-command.ts';
import { isBeating } from '../../libs/domain/heartbeat.ts';
import { HOLD_EXPLANATIONS } from '../../libs/domain/hold.ts';
import type { WantedSession, WorkItemRecord } from '../../libs/domain/record.ts';
import { formatRef } from '../../libs/domain/ref.ts';
import type { SessionState } from '../../libs/domain/session-state.ts';
import type { ServiceContext } from '../../libs/service/service.ts';
import { cleanText } from '../../libs/text/clean-text.ts';

interface Facts {
  record: WorkItemRecord;
  wanted: WantedSession;
  state: SessionState | undefined;
  queued: number;
  isRunnerAway: boolean;
  socket: string | undefined;
}

export async function viewSessions({ store, lanes, config }: ServiceContext): Promise<SessionView[]> {
  const [records, states, heartbeats] = await Promise.all([
    store.records.all(),
    store.sessions.all(),
    store.heartbeats.all(),
  ]);
  const runners = new Set(
    [...heartbeats.values()].filter((beat) => isBeating(beat, Date.now())).map(({ runner }) => runner),
  );
  const { socket } = config().routing.tmux;
  const views = await Promise.all(
    [...records].map(async ([itemId, record]) => {
      const { session: wanted } = record;
      if (!wanted) return [];
      const stored = states.get(itemId);
      const state = stored?.generation === record.generation ? stored : undefined;
      const queued = wanted.status === 'closed' ? 0 : await lanes.outbox(wanted.runner).length(itemId);
      return toView({ record, wanted, state, queued, socket, isRunnerAway: !runners.has(wanted.runner) });
    }),
  );
  return views.flat().sort((a, b) => a.ref.localeCompare(b.ref, 'en', { numeric: true }));
}

function toView({ record, wanted, state, queued, isRunnerAway, socket }: Facts): SessionView {
  const { item, control } = record;
  const ref = formatRef(item);
  const time = (at: number): string => new Date(at).toISOString();
  const tmuxName = state?.tmuxName;
  const hold = isRunnerAway && queued > 0 ? ({ reason: 'runner-away', since: record.updatedAt } as const) : state?.hold;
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
    queued,
    givenUp: record.givenUp.length,
    held: hold ? { reason: hold.reason, explanation: HOLD_EXPLANATIONS[hold.reason], since: time(hold.since) } : null,
    lastError: state?.failure?.error ?? record.givenUp.at(-1)?.error ?? null,
    degraded: state?.degraded ?? null,
    awaitingInput: wanted.askedAt !== undefined,
    pullRequests: (record.pulls ?? []).map(({ place }) => ({
      ref: formatRef(place),
      url: new URL(`/${place.owner}/${place.repo}/pull/${place.number}`, item.url).href,
    })),
  };
}
