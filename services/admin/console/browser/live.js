const updates = new Set();

/** Runs `update` now and then after each pause, never twice at once, and not while the tab is hidden. */
export function keepLive(pauseMs, update) {
  let timer;
  let state = 'resting';
  async function run() {
    if (state !== 'resting') {
      state = 'outdated';
      return;
    }
    clearTimeout(timer);
    state = 'running';
    try {
      if (!document.hidden) await update();
    } finally {
      timer = setTimeout(run, state === 'outdated' ? 0 : pauseMs);
      state = 'resting';
    }
  }
  updates.add(run);
  run();
  return run;
}

export function updateNow() {
  for (const run of updates) run();
}

document.addEventListener('visibilitychange', updateNow);
