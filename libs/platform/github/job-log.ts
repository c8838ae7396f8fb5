import { eachLogLine } from '../job-log.ts';

const MOST_CANDIDATES = 20;
/** Every line that says where a step begins or fails holds one of these. */
const MARKS = ['##[', 'Post job cleanup.'];

/** The step that failed a job, as the jobs API has it. Its times are whole seconds. */
export interface FailedStep {
  name: string;
  startedAt: number;
  endedAt: number;
  /** How many later steps failed too within its last second. */
  followers: number;
}

/** The end of one step's output, up to its last error. */
interface Candidate {
  title: string;
  lines: string[];
}

/**
 * The last lines of the step that failed a job. Steps before it may have failed under `continue-on-error`, and the log
 * goes on after it with the clean-up. It can be huge, so only ends of steps are kept.
 */
export async function failingStepTail(
  log: AsyncIterable<Uint8Array>,
  count: number,
  step: FailedStep | undefined,
): Promise<string> {
  let candidates: Candidate[] = [];
  let [title, recent] = ['', [] as string[]];
  let current: Candidate | undefined;
  /** For a step that left no error, as when its runner was lost. */
  let untilStepEnded: string[] | undefined;
  const isDuringStep = (at: number): boolean => !step || !(at < step.startedAt || at >= step.endedAt + 1000);

  await eachLogLine(log, { marks: MARKS, count }, (line, at) => {
    if (line.startsWith('##[endgroup]')) return;
    if (line.startsWith('##[group]Run ') || line === 'Post job cleanup.') {
      if (line === 'Post job cleanup.' || (step && at >= step.endedAt + 1000)) untilStepEnded ??= recent.slice(-count);
      [title, recent, current] = [line.replace('##[group]', ''), [], undefined];
    }
    if (recent.push(line.replace(/^##\[group\]/, '')) >= 2 * count) recent = recent.slice(-count);
    if (!line.startsWith('##[error]') || !isDuringStep(at)) return;
    const found = { title, lines: recent.slice(-count) };
    if (current) candidates.pop();
    current = found;
    candidates = [...candidates, found].slice(-MOST_CANDIDATES);
  });
  return (choose(candidates, step)?.lines ?? untilStepEnded ?? recent.slice(-count)).join('\n').trimEnd();
}

function choose(candidates: Candidate[], step: FailedStep | undefined): Candidate | undefined {
  if (!step) return candidates.findLast(({ title }) => title !== 'Post job cleanup.') ?? candidates.at(-1);
  // A step that has no name of its own is named for what it runs.
  return candidates.findLast(({ title }) => title === step.name) ?? candidates.at(-1 - step.followers) ?? candidates[0];
}
