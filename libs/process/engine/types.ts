import type { CriticVerdict } from '../../critics/findings.ts';
import type { GateReport, ProcessResult, Said } from '../../domain/process/requests.ts';
import type { ProcessState } from '../../domain/process/state.ts';
import type { Digests, Pushed } from '../../domain/process/work.ts';
import type { Place } from '../../domain/work-item.ts';
import type { processEvents } from '../../event-log/catalogue/process.ts';

/** The caller vouches for an authorized user, or for the holder of the admin token. That one's name is only their word. */
export type Speaker = { kind: 'person' | 'operator'; login: string } | { kind: 'agent' };

/** Comment bodies are raw, so that our marker can be seen in them. */
export type ProcessInput = { at: number } & (
  | {
      type: 'execute';
      by: Speaker;
      body: string;
      checklist: string;
      /** By row: who ticked or unticked it, if that was not the speaker. */
      editors?: Record<string, string>;
      /** The rows whose change does not count. */
      barred?: string[];
    }
  /** `reviewed` is what the commit of a review holds, if the remote has it. `isRepeat`: it was applied before the look too. */
  | ({ type: 'feedback'; by: Speaker; reviewed?: Digests; isRepeat?: boolean } & Omit<Said, 'by'>)
  | { type: 'claim'; node: string; report: GateReport }
  | { type: 'self-round'; findings: string[] }
  | {
      type: 'critic-round';
      critic: string;
      verdict: CriticVerdict | 'unavailable';
      reviewed?: Digests;
      shown: number[];
    }
  | { type: 'skip'; by: Speaker; nodes: string[]; reason: string }
  | { type: 'force'; by: Speaker; to: string; reason: string }
  /** What the remote has now, and the node ids of the decisions that were taken back. */
  | { type: 'look'; pushed?: Pushed; withdrawn?: string[] }
  | { type: 'cleanup' }
);
export type InputOf<Type extends ProcessInput['type']> = Extract<ProcessInput, { type: Type }>;

type Attention =
  | 'decision-pending'
  | 'phase-approval-pending'
  | 'pr-review-pending'
  | 'security-sign-off-pending'
  | 'conflict-escalated'
  | 'work-item-complete';

export type ProcessOutput =
  /** Post `checklistText`. */
  | { type: 'checklist' }
  /** Send this to the agent. */
  | { type: 'assignment'; node: string; text: string }
  /** Post this on the ticket. */
  | { type: 'comment'; text: string }
  /** Post this where the person wrote. */
  | { type: 'reply'; text: string; place?: Place }
  | { type: 'phase'; phase: string; add: string; remove: string[] }
  | { type: 'alert'; event: Attention }
  | { type: 'audit'; event: keyof typeof processEvents; fields: Record<string, string | number | boolean | string[]> };

export interface Stepped {
  state: ProcessState;
  outputs: ProcessOutput[];
  result: ProcessResult;
}

export function result(status: ProcessResult['status'], reason = '', ...messages: string[]): ProcessResult {
  return { status, reason, messages };
}
