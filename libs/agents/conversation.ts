import { existsSync, realpathSync } from 'node:fs';
import { basename, join } from 'node:path';
import { z } from 'zod';
import type { TranscriptCursor, TranscriptEntry, TranscriptPage } from '../domain/agent-work.ts';
import { AgentFolder } from '../sandbox/agent-files.ts';
import { parseJsonLine } from './transcript.ts';
import type { Driver, Transcripts } from './types.ts';

/** The second is tried when one line fills the first. */
const PAGE_BYTES = [256 * 1024, 4 * 2 ** 20];
const TOO_LONG: TranscriptEntry = { kind: 'note', text: 'An entry of more than 4 MiB is left out.' };
/** The id comes from the agent's hooks. Only a whole one proves that the conversation is its own. */
export const CONVERSATION_ID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

interface Transcript {
  files: AgentFolder;
  path: string;
  size: number;
}

/** For an agent that writes one JSON record a line, in its work item's home or else in the operator's `folder`. */
export function transcriptReader(
  { at, filesOf }: Transcripts,
  folder: string,
  entriesOf: (record: unknown) => TranscriptEntry[],
): Driver['readTranscript'] {
  function findIn(root: string, under: string, id: string): Transcript | undefined {
    if (!existsSync(root)) return undefined;
    const files = new AgentFolder(realpathSync(root));
    const path = filesOf(files, under, id).at(-1);
    return path ? { files, path, size: files.stat(path)?.size ?? 0 } : undefined;
  }
  return (id, home, cursor) => {
    if (!CONVERSATION_ID.test(id)) return undefined;
    // One that was carried into a sandbox, or out, is in both places, and a transcript only grows.
    const copies = [findIn(home, at, id), findIn(join(folder, basename(at)), '.', id)].flatMap((copy) => copy ?? []);
    const [transcript] = copies.sort((a, b) => b.size - a.size);
    if (!transcript) return undefined;
    const { text, ...extent } = readLines(transcript, cursor);
    const entries = text === undefined ? [TOO_LONG] : text.split('\n').flatMap(parseJsonLine).flatMap(entriesOf);
    return { conversation: id, entries, ...extent };
  };
}

/** Whole lines only. With no `text`, the page lies within one that is too long. */
function readLines(
  { files, path, size }: Transcript,
  { before, after }: TranscriptCursor,
): Pick<TranscriptPage, 'before' | 'after' | 'hasLater'> & { text?: string } {
  let [start, end, last] = [0, 0, 0];
  for (const bytes of PAGE_BYTES) {
    end = Math.min(after === undefined ? (before ?? size) : after + bytes, size);
    start = after === undefined ? Math.max(end - bytes, 0) : Math.min(after, size);
    const piece = files.readPart(path, start, end - start);
    const first = after === undefined && start > 0 ? piece.indexOf('\n') + 1 : 0;
    // A line without its end is still being written. `before` may lie within one that was too long.
    last = piece.lastIndexOf('\n') + 1;
    if (first < last || piece.length < bytes)
      return {
        text: piece.toString('utf8', first, last),
        before: start + first || null,
        after: start + last,
        hasLater: end < size,
      };
  }
  return { before: start || null, after: last > 0 ? start + last : end, hasLater: end < size };
}

const blockSchema = z.object({ type: z.string(), text: z.string().optional() });

/** Text, or a list of blocks of which any other kind is only named. */
export const contentSchema = z.union([
  z.string(),
  z.array(blockSchema).transform((blocks) => blocks.map(({ type, text }) => text ?? `[${type}]`).join('\n')),
]);

const SUBJECTS = ['command', 'cmd', 'file_path', 'path', 'pattern', 'url', 'query', 'description', 'title', 'question'];

/** Each field on lines of its own, so that a command or a file's text reads as it was written. */
export function callEntry(tool: string, input: unknown, callId: string | undefined): TranscriptEntry {
  const shown = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
  const fields = typeof input === 'object' && input !== null ? Object.entries(input) : undefined;
  const text = fields ? fields.map(([name, value]) => `${name}: ${shown(value)}`).join('\n') : String(input ?? '');
  const subject = SUBJECTS.map((wanted) => fields?.find(([name]) => name === wanted)?.[1]).find(Boolean);
  return { kind: 'call', tool, callId, text, summary: subject === undefined ? text : shown(subject) };
}
