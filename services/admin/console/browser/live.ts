import { useEffect, useState } from 'preact/hooks';
import type { StreamEvents } from '../../../../libs/api/console.ts';
import type { Failure } from './api.ts';
import { Shared } from './shared.ts';

/** Three missed beats. A frozen service keeps its connections open, so only silence tells. */
const SILENCE_MS = 6000;
const RECONNECT_MS = 2000;
/** However much changes, a part of the page is read no more often than this. */
const SHORTEST_PAUSE_MS = 1000;

export const connection = new Shared<{ state: 'connecting' | 'live' } | { state: 'offline'; why: string }>({
  state: 'connecting',
});
const changes = new Shared<StreamEvents['change'] | 'everything'>('everything');

export function refreshEverything(): void {
  changes.set('everything');
}

/** A hidden tab lets its stream go, since a browser has only six connections for a host. */
export function followStream(): void {
  let source: EventSource | undefined;
  let timer: number | undefined;
  function lose(): void {
    source?.close();
    connection.set({ state: 'offline', why: 'the-loop does not answer' });
    after(RECONNECT_MS, open);
  }
  function after(pauseMs: number, act: () => void): void {
    clearTimeout(timer);
    timer = window.setTimeout(act, pauseMs);
  }
  function open(): void {
    source?.close();
    clearTimeout(timer);
    if (document.hidden) return;
    let isInStep = false;
    source = new EventSource('/api/v1/stream');
    after(SILENCE_MS, lose);
    source.addEventListener('change', ({ data }) => changes.set(JSON.parse(data)));
    source.addEventListener('beat', ({ data }) => {
      const { problem }: StreamEvents['beat'] = JSON.parse(data);
      after(SILENCE_MS, lose);
      if (problem) connection.set({ state: 'offline', why: problem });
      else if (!isInStep) {
        connection.set({ state: 'live' });
        refreshEverything();
      }
      isInStep = !problem;
    });
    source.onerror = () => {
      // It was refused. Only a plain request can tell whether the sign-in has ended.
      if (source?.readyState === EventSource.CLOSED) refreshEverything();
      lose();
    };
  }
  document.addEventListener('visibilitychange', open);
  addEventListener('offline', lose);
  open();
}

export interface Loaded<Value> {
  value?: Value;
  failure?: Failure;
}

interface Refresh {
  /** The work item whose changes matter, or `any`. */
  follows?: string;
  /** For what no change announces. */
  everyMs?: number;
}

/** Loads now, and again when it may be out of date, never twice at once. It keeps the last value meanwhile. `key` stands for all that `load` depends on. */
export function useLoaded<Value>(
  key: string,
  load: () => Promise<Value>,
  { follows, everyMs }: Refresh,
): Loaded<Value> {
  const [loaded, setLoaded] = useState<Loaded<Value>>({});
  useEffect(() => {
    let [isGone, isLoading, endedAt, dueAt] = [false, false, 0, 0];
    let timer: number | undefined;
    function schedule(at: number): void {
      dueAt = Math.min(dueAt, at);
      clearTimeout(timer);
      if (!isLoading && !isGone && Number.isFinite(dueAt))
        timer = window.setTimeout(run, Math.max(dueAt - Date.now(), 0));
    }
    async function run(): Promise<void> {
      dueAt = Number.POSITIVE_INFINITY;
      if (document.hidden && endedAt > 0) return;
      isLoading = true;
      await load().then(
        (value) => isGone || setLoaded({ value }),
        (failure: Failure) =>
          isGone || setLoaded(({ value }) => ({ failure, value: failure.isInDoubt ? value : undefined })),
      );
      [isLoading, endedAt] = [false, Date.now()];
      if (dueAt > 0) dueAt = Math.max(dueAt, endedAt + SHORTEST_PAUSE_MS);
      schedule(endedAt + (everyMs ?? Number.POSITIVE_INFINITY));
    }
    const stop = changes.listen((change) => {
      if (change === 'everything') schedule(0);
      else if (follows && (follows === 'any' || change.isPartial || change.refs.includes(follows)))
        schedule(endedAt + SHORTEST_PAUSE_MS);
    });
    void run();
    return () => {
      isGone = true;
      clearTimeout(timer);
      stop();
    };
  }, [key, follows, everyMs]);
  return loaded;
}
