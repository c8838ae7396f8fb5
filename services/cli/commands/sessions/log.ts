import type { Command } from 'commander';
import { type TranscriptEntry, transcriptPageSchema } from '../../../../libs/domain/agent-work.ts';
import { connectApi } from '../../api-client.ts';
import { printLine, safeJson } from '../../output/print.ts';

const HEADINGS = { prompt: 'To the agent', answer: 'Agent', note: 'the-loop' };

/** A page at a time, so that a long conversation is never held whole. */
export async function printLog(
  ref: string,
  { full, format }: { full?: boolean; format: string },
  command: Command,
): Promise<void> {
  const api = connectApi(command);
  for (let [after, hasLater] = [0, true]; hasLater; ) {
    const page = await api.get('/sessions/transcript', { ref, after }, transcriptPageSchema);
    if (page.conversation === null)
      console.error('No transcript was found, so these are only the latest messages to the agent.');
    for (const entry of page.entries) {
      if (format === 'jsonl') console.log(safeJson(entry));
      else for (const line of linesOf(entry, full)) printLine(line);
    }
    ({ after, hasLater } = page);
  }
}

/** Its own lines are indented, so none can pass for a heading. */
function linesOf(
  { kind, at = '', text, tool, summary, isError }: TranscriptEntry,
  full: boolean | undefined,
): string[] {
  const indented = (margin: string): string[] =>
    text.split(/\r?\n/).map((line) => margin + line.replaceAll('\t', '    '));
  if (kind === 'call') return full ? [`> ${tool}`, ...indented('    ')] : [`> ${tool} ${summary}`];
  if (kind === 'result')
    return [...(isError ? ['< failed'] : full ? ['< result'] : []), ...(full ? indented('    ') : [])];
  return ['', `${HEADINGS[kind]} ${at.replace(/\.\d+/, '')}`.trimEnd(), ...indented('  ')];
}
