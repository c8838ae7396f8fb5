import type { Agent } from '../../../libs/domain/session-state.ts';
import type { Draft } from './draft.ts';
import type { Live } from './step.ts';

// An agent may run outside the sandbox although that is on: an earlier release or the Python tool started it, or the
// sandbox was off then. It is ended between turns and resumed inside.

function obstacle({ abilities, settings }: Draft, live: Live): string | undefined {
  if (live.confinementProblem) return live.confinementProblem;
  if (abilities?.canResume && settings.tmux.resumeOnRespawn) return undefined;
  const reason = abilities?.canResume ? 'routing.tmux.resumeOnRespawn is off' : 'its harness has no resumeArgs';
  return `${reason}; stop and start it for a confined agent with a new conversation`;
}

/** Without hooks only a long silence shows that it is not working, and by then it hibernates anyway. */
export function isToBeConfined(draft: Draft, agent: Agent, live: Live): boolean {
  return draft.settings.sandbox.enabled && !agent.isConfined && !!draft.abilities?.hasHooks && !obstacle(draft, live);
}

/** What `status` says of such an agent. */
export function confinementNote(draft: Draft, agent: Agent, live: Live): string | undefined {
  if (!draft.settings.sandbox.enabled || agent.isConfined) return undefined;
  const reason = obstacle(draft, live);
  if (reason) return `its agent runs outside the sandbox, and cannot be resumed inside: ${reason}`;
  const when = draft.abilities?.hasHooks ? 'is next idle' : 'has been silent for routing.hibernateAfterSeconds';
  return `its agent runs outside the sandbox until it ${when}, with nobody attached`;
}
