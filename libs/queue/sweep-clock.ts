export const SWEEP_INTERVAL_MS = 2000;

const sweeps = new Set<() => void>();
let timer: NodeJS.Timeout | undefined;

/** All lanes of a process sweep on one timer, since waking up is most of what idling costs. Returns how to stop. */
export function sweepRegularly(sweep: () => void): () => void {
  sweeps.add(sweep);
  timer ??= setInterval(() => {
    for (const each of sweeps) each();
  }, SWEEP_INTERVAL_MS);
  return () => {
    sweeps.delete(sweep);
    if (sweeps.size > 0) return;
    clearInterval(timer);
    timer = undefined;
  };
}
