import type { VNode } from 'preact';
import { get } from '../api.ts';
import { useLoaded } from '../live.ts';
import { Ago, Outward, Pending, Sentence, type Tone } from '../parts.tsx';

/** The log is written a little after the change that it tells of. */
const LOOK_MS = 8000;
const TONES: Record<string, Tone> = { warning: 'warn', error: 'bad' };

export function Timeline({ workItem: ref }: { workItem: string }): VNode {
  const loaded = useLoaded(ref, () => get('/explain', { target: ref }), { follows: ref, everyMs: LOOK_MS });
  const { summary, next = [], steps = [] } = loaded.value ?? {};
  return (
    <>
      <Pending what="the timeline" loaded={loaded} />
      {summary && (
        <p>
          <Sentence text={[summary, ...next].join('\n')} />
        </p>
      )}
      {steps.length > 0 && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it
        <ol class="scroller card steps" aria-label="Steps, newest first" tabIndex={0}>
          {steps
            .map(({ at, level, text, link }, index) => (
              <li key={index} class={`row ${TONES[level] ?? 'plain'}`}>
                <span>
                  <Sentence text={text} /> {link && <Outward url={link}>comment</Outward>}
                </span>
                <Ago time={at} />
              </li>
            ))
            .reverse()}
        </ol>
      )}
    </>
  );
}
