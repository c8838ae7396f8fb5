import type { ProcessState } from '../domain/process/state.ts';
import { findNode, PATH } from './graph.ts';

export function isSkipped({ skips, optIns }: ProcessState, id: string): boolean {
  return id in skips || (findNode(id)?.optIn === true && !(id in optIns));
}

/** The nodes whose artifacts the gate must not insist on: those skipped, and those a person forced the item past. */
export function excusedNodes(state: ProcessState): string[] {
  return PATH.map(({ id }) => id).filter((id) => isSkipped(state, id) || state.visits[id]?.outcome === 'forced');
}
