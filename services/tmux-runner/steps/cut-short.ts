import type { CutShort } from '../../../libs/domain/notice.ts';
import type { Visit } from '../visit.ts';

/**
 * The agent had its message, so nothing will be retried, yet its author waits for work that has stopped.
 * Told once for each batch, and not while another is due: that one takes the conversation up again.
 */
export function tellCutShort(visit: Visit, cause: CutShort): void {
  const { state } = visit;
  if (state.batch || visit.deliverable.length > 0 || state.toldCutShort === state.seq) return;
  state.toldCutShort = state.seq;
  visit.report({ kind: 'cut-short', cause });
}
