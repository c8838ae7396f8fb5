import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { Policy } from '../domain/process/requests.ts';
import type { Head, Subject } from '../domain/process/work.ts';
import { HARNESS_CONFIG_PATH } from '../repo-config/schema.ts';
import { parseArtifact } from './gate/artifact.ts';
import type { SpecFolder } from './gate/evaluate.ts';
import { PLAN_FILE, RESULTS_HEADING } from './gate/results.ts';
import { nodeNamed } from './graph.ts';
import { EXECUTION_LOG_FILE, GRAPH_STATE_FILE } from './mirror/mirrors.ts';

// What a person approves is named by its content, so that a rebase or our bookkeeping voids nothing, and any edit does.

/** `versions` tells the file's mode and content, before and after. */
export interface ChangedFile {
  path: string;
  versions: string;
}

export const SPEC_FILES: Partial<Record<Subject, string[]>> = {
  requirements: ['requirements.md', 'bugfix.md'],
  design: ['design.md', PLAN_FILE],
};

const DOCUMENT = /\.(md|markdown|rst|adoc)$/i;
const LISTED_PATHS = 20;

export function isBookkeeping(path: string, folder: string): boolean {
  return [GRAPH_STATE_FILE, EXECUTION_LOG_FILE].some((name) => path === posix.join(folder, name));
}

export function describeContent(
  changed: readonly ChangedFile[],
  spec: SpecFolder,
  policy: Policy,
): Pick<Head, 'digests' | 'sensitive' | 'specFiles'> {
  const files = changed.filter(({ path }) => !isBookkeeping(path, spec.path));
  // A critic entry is executable, so the repo config is always sensitive.
  const globs = [HARNESS_CONFIG_PATH, ...policy.sensitivePaths].map((glob) => ({
    glob,
    matches: picomatch(readingsOf(glob), { dot: true, nocase: true, nonegate: true }),
  }));
  const globOf = ({ path }: ChangedFile): string | undefined => globs.find(({ matches }) => matches(path))?.glob;
  const sensitive = files.filter(globOf);
  const glob = sensitive[0] && globOf(sensitive[0]);
  const ofSpec = (subject: Subject): string | undefined => {
    const present = SPEC_FILES[subject]?.filter((name) => spec.files.has(name)) ?? [];
    const texts = present.map((name) => [name, approvedText(name, String(spec.files.get(name)))]);
    return present.length > 0 ? digest(subject, texts) : undefined;
  };
  return {
    digests: {
      requirements: ofSpec('requirements'),
      design: ofSpec('design'),
      sensitive: glob && digest('sensitive', sensitive),
      code: digest(
        'code',
        files.filter((file) => !DOCUMENT.test(file.path) || globOf(file)),
      ),
      change: digest('change', files),
    },
    sensitive: glob ? { glob, paths: sensitive.slice(0, LISTED_PATHS).map(({ path }) => path) } : undefined,
    specFiles: Object.values(SPEC_FILES).flatMap((names) => names.filter((name) => spec.files.has(name))),
  };
}

/** Long enough that an agent cannot find two contents with one name. */
function digest(subject: Subject, content: unknown): string {
  return createHash('sha256')
    .update(JSON.stringify([subject, content]))
    .digest('base64url')
    .slice(0, 32);
}

/** Verification ticks the plan's boxes and writes its results, which leaves it the plan that was approved. */
function approvedText(name: string, written: string): string {
  const text = written.replace(/\r\n?/g, '\n');
  if (name !== PLAN_FILE) return text.trimEnd();
  const lines = text.split('\n');
  const { headings } = parseArtifact(text);
  const planned = nodeNamed('test-planning').checks.flatMap(({ sections }) => sections);
  for (const { line, body } of headings.filter((heading) => heading.text === RESULTS_HEADING)) {
    // The plan's own sections count wherever they are nested.
    const nested = headings.find((other) => other.line > line && planned.includes(other.text));
    lines.fill('', line - 1, Math.min(body[1], (nested?.line ?? Number.POSITIVE_INFINITY) - 1));
  }
  return lines
    .filter((line) => line.trim())
    .join('\n')
    .replace(/\[[ xX]?\]/g, '[]');
}

/** A glob that fails to match fails silently, so it is also read as a path: `app/(auth)`, `src\auth`, `db/**.sql`. */
function readingsOf(glob: string): string[] {
  const asPath = glob
    .replaceAll('\\', '/')
    .replace(/[()[\]]/g, '\\$&')
    .replace(/\*\*(?=[^/*])/g, '**/*');
  return [glob, asPath].flatMap((reading) => {
    const whole = reading.replace(/\/$/, '');
    const anywhere = whole.includes('/') ? whole : `**/${whole}`;
    return [anywhere, `${anywhere}/**`];
  });
}
