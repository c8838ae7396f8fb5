import type { GateReport, ProcessResult } from '../../domain/process/requests.ts';
import type { ProcessState } from '../../domain/process/state.ts';
import type { processEvents } from '../../event-log/catalogue/process.ts';

/** The caller vouches for a person: an authorized user, or the holder of the admin token. */
export type Speaker = { kind: 'person'; login: string } | { kind: 'agent' };

/** Comment bodies are raw, so that our marker can be seen in them. */
export type ProcessInput = { at: number } & (
  | { type: 'execute'; by: Speaker; body: string; checklist: string }
  | { type: 'feedback'; by: Speaker; body: string; reviewState?: string; writtenAt: number }
  | { type: 'claim'; node: string; report: GateReport }
  | { type: 'round'; critic?: string; findings: string[] | 'unavailable' }
  | { type: 'skip'; by: Speaker; nodes: string[]; reason: string }
  | { type: 'force'; by: Speaker; to: string; reason: string }
  /** What the change touches now. */
  | { type: 'recheck'; changedPaths: string[] | undefined }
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
