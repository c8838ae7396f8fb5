import { readFrontMatter } from '../gate/artifact.ts';
import { TEMPLATES } from '../templates/templates.ts';

export const EXECUTION_LOG_FILE = 'execution-log.md';

/** Sets `phase` in the log's front matter and changes nothing else. A log that does not exist starts from the template. */
export function withPhase(log: string | undefined, phase: string): string {
  const written = log ?? TEMPLATES[EXECUTION_LOG_FILE] ?? '';
  const lineEnd = written.includes('\r\n') ? '\r' : '';
  const { fields, lineCount } = readFrontMatter(written.replaceAll('\r\n', '\n'));
  const entry = `phase: ${phase}${lineEnd}`;
  const lines = written.split('\n');
  if (lineCount === 0) return [`---${lineEnd}`, entry, `---${lineEnd}`, lineEnd, ...lines].join('\n');
  // Front matter that does not parse still gets only one such line.
  const index =
    (fields.get('phase')?.line ?? lines.slice(0, lineCount).findIndex((line) => /^phase:/.test(line)) + 1) - 1;
  return (index < 0 ? lines.toSpliced(lineCount - 1, 0, entry) : lines.with(index, entry)).join('\n');
}
