import Anser from 'anser';
import type { CSSProperties, VNode } from 'preact';
import { get } from '../api.ts';
import { useLoaded } from '../live.ts';
import { Empty, Pending } from '../parts.tsx';
import { Scroller } from './scroller.tsx';

const LOOK_MS = 1500;
/** The darkest of the sixteen colours cannot be read on our background. */
const LIGHTER: Record<string, string> = {
  '187, 0, 0': '255, 110, 110',
  '0, 0, 187': '120, 155, 255',
  '187, 0, 187': '225, 120, 225',
  '85, 85, 85': '140, 148, 160',
  '85, 85, 255': '150, 175, 255',
};

function styleOf({ fg, bg, decorations }: Anser.AnserJsonEntry): CSSProperties {
  return {
    color: fg && `rgb(${(!bg && LIGHTER[fg]) || fg})`,
    background: bg && `rgb(${bg})`,
    fontWeight: decorations.includes('bold') ? 700 : undefined,
    fontStyle: decorations.includes('italic') ? 'italic' : undefined,
    textDecoration: decorations.includes('underline') ? 'underline' : undefined,
    opacity: decorations.includes('dim') ? 0.7 : undefined,
  };
}

export function Terminal({ workItem: ref }: { workItem: string }): VNode {
  const loaded = useLoaded(ref, () => get('/sessions/screen', { ref, colour: true }), { everyMs: LOOK_MS });
  const lines = loaded.value?.lines;
  // A pane is mostly empty rows, and those of a dead one would push its last words out of sight.
  const text = lines
    ?.map((line) => line.trimEnd())
    .join('\n')
    .replace(/\n{4,}/g, '\n\n\n')
    .trimEnd();
  return (
    <>
      <Pending what="the terminal" loaded={loaded} />
      {lines === null && (
        <Empty>
          It has no terminal now: its agent hibernates, has ended or has not started. The conversation and the timeline
          say more.
        </Empty>
      )}
      {text !== undefined && (
        <>
          <Scroller label="Screen" look="screen">
            <pre>
              {Anser.ansiToJson(text, { remove_empty: true }).map((part, at) => (
                <span key={at} style={styleOf(part)}>
                  {part.content}
                </span>
              ))}
            </pre>
          </Scroller>
          <p class="quiet">
            Read-only. To type, run <code>the-loop sessions attach {ref}</code>.
          </p>
        </>
      )}
    </>
  );
}
