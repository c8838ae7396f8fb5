import type { Mask } from '../../../libs/agents/types.ts';
import type { TranscriptCursor, TranscriptEntry, TranscriptPage } from '../../../libs/domain/agent-work.ts';
import { agentOf, type SessionState } from '../../../libs/domain/session-state.ts';
import { readHistory } from '../../../libs/store/sessions.ts';
import { homeOf, type Whose } from '../session/confine.ts';
import { maskedStart } from '../session/mask.ts';

const LONGEST_TEXT = 30_000;
const LONGEST_LABEL = 200;

export async function readTranscript(
  whose: Whose,
  state: SessionState,
  cursor: TranscriptCursor,
  mask: Mask,
): Promise<TranscriptPage> {
  const { runner, settings } = whose;
  const agent = agentOf(state);
  const id = agent?.signals?.conversationId ?? state.conversation.id ?? agent?.conversationId ?? '';
  const driver = runner.driverFor(settings, state.harness, runner.environment.inherited);
  const page = driver?.readTranscript?.(id, homeOf(whose), cursor) ?? (await readMessages(whose));
  const label = (text: string | undefined): string | undefined =>
    text && maskedStart(text, LONGEST_LABEL, mask).replace(/\s+/g, ' ');
  const entries = page.entries.map((entry): TranscriptEntry => {
    const rest = entry.text.length > LONGEST_TEXT ? `\n[cut short: it has ${entry.text.length} characters]` : '';
    const text = maskedStart(entry.text, LONGEST_TEXT, mask) + rest;
    return { ...entry, text, tool: label(entry.tool), summary: label(entry.summary), at: label(entry.at) };
  });
  return { ...page, entries };
}

async function readMessages({ runner, itemId }: Whose): Promise<TranscriptPage> {
  const entries = (await readHistory(runner.store, itemId)).map(
    ({ heading, text, writtenAt }): TranscriptEntry => ({
      kind: 'prompt',
      at: new Date(writtenAt).toISOString(),
      text: `${heading}\n${text}`,
    }),
  );
  return { conversation: null, entries, before: null, after: 0, hasLater: false };
}
