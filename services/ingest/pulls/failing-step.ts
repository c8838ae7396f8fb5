const TIMESTAMP = /^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?/;
const LONGEST_LINE = 400;

/** The last lines of the step that failed. A job's log goes on after it, with the clean-up steps. */
export function failingStepTail(log: string, count: number): string {
  const lines = log
    .trimEnd()
    .split(/\r?\n/)
    .map((line) => line.replace(TIMESTAMP, ''));
  const exit = lines.findIndex((line) => line.startsWith('##[error]Process completed with exit code'));
  const last = exit >= 0 ? exit : lines.findLastIndex((line) => line.startsWith('##[error]'));
  const upToFailure = last >= 0 ? lines.slice(0, last + 1) : lines;
  const first = upToFailure.findLastIndex((line) => line.startsWith('##[group]Run '));
  return upToFailure
    .slice(Math.max(first, 0))
    .filter((line) => !line.startsWith('##[endgroup]'))
    .slice(-count)
    .map((line) => line.replace(/^##\[group\]/, '').slice(0, LONGEST_LINE))
    .join('\n');
}
