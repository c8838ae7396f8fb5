import type { WantedSession } from '../../../libs/domain/record.ts';
import type { SessionState } from '../../../libs/domain/session-state.ts';

/** The state of a session that has not been spawned. It keeps an earlier session's name and checkout. */
export function freshState(generation: number, wanted: WantedSession, earlier?: SessionState): SessionState {
  return {
    revision: '',
    generation,
    runner: wanted.runner,
    harness: wanted.harness,
    activity: 'starting',
    activitySince: Date.now(),
    slug: earlier?.slug,
    tmuxName: wanted.adopt?.tmuxName ?? earlier?.tmuxName,
    cwd: wanted.adopt?.cwd,
    checkout: earlier?.checkout,
    conversationId: wanted.adopt?.conversationId || undefined,
    seq: 0,
  };
}
