import type { OpenRecord } from '../../../libs/domain/record.ts';
import { batchOf, type SessionState } from '../../../libs/domain/session-state.ts';
import type { Told } from './decision.ts';

/** Works out how much of what is stored for a session may have reached its agent. */
export function toldOf(
  { session, generation }: OpenRecord,
  existing: SessionState | undefined,
  stored: Omit<Told, 'isBriefingUnsent' | 'sent'>,
): Told {
  const { waiting } = stored;
  const state = existing?.generation === generation && existing.phase !== 'closed' ? existing : undefined;
  const batch = state && batchOf(state);
  const redelivered = waiting.filter(({ ordinal }) => ordinal <= (state?.delivery.redeliverThrough ?? 0));
  const briefing = stored.briefing?.generation === generation ? stored.briefing : undefined;
  const isBriefingUnsent = Boolean(briefing && waiting[0] && !session.adopt && !state?.delivery.seq);
  return { ...stored, briefing, isBriefingUnsent, sent: Math.max(batch?.size ?? 0, redelivered.length) };
}
