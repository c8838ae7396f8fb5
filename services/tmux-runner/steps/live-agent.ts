import type { Harness, Observation } from '../../../libs/agents/harness.ts';
import type { Agent } from '../../../libs/domain/session-state.ts';
import type { Pane } from '../tmux/panes.ts';

/** An agent that has just been seen alive. */
export interface LiveAgent {
  harness: Harness;
  agent: Agent;
  sessionName: string;
  pane: Pane;
  /** More than one when a person has opened another. */
  paneCount: number;
  observation: Observation;
}

/** An adopted agent was started without our hooks. */
export function givesReceipts({ harness, agent }: Pick<LiveAgent, 'harness' | 'agent'>): boolean {
  return harness.hasHooks && (agent.mode !== 'adopted' || agent.signals !== undefined);
}
