import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { counted } from '../../../../../libs/text/figures.ts';
import { get } from '../api.ts';
import { useLoaded } from '../live.ts';
import { Empty, Pending, visible } from '../parts.tsx';

/** Each look runs git in a sandbox. */
const LOOK_MS = 15_000;
const LOOKS: [RegExp, string][] = [
  [/^diff --git /, 'file'],
  [/^@@ /, 'hunk'],
  [/^\+/, 'added'],
  [/^-/, 'removed'],
];

/** Of a file's header, only what its first line does not say. */
function linesOf(patch: string): { text: string; look?: string }[] {
  let isHeader = false;
  return patch.split('\n').flatMap((line) => {
    const look = LOOKS.find(([start]) => start.test(line))?.[1];
    if (look === 'file' || look === 'hunk') isHeader = look === 'file';
    if (isHeader && /^(index|---|\+\+\+) /.test(line)) return [];
    const text = look === 'file' ? line.replace(/^diff --git a\/(.*) b\/\1$/, '$1') : line.replace(/\r$/, '');
    return { text: visible(text), look };
  });
}

export function Changes({ workItem: ref }: { workItem: string }): VNode {
  // The starts of the pages up to the one that is shown.
  const [{ path, starts }, setPlace] = useState<{ path?: string; starts: number[] }>({ starts: [0] });
  const from = starts.at(-1) ?? 0;
  const whole = useLoaded(ref, () => get('/sessions/diff', { ref }), { everyMs: LOOK_MS });
  const isPart = path !== undefined || from > 0;
  const place = JSON.stringify([path, from]);
  const part = useLoaded(
    place,
    async () => isPart && { place, ...(await get('/sessions/diff', { ref, path, from })) },
    {},
  );
  const page = isPart ? part.value && part.value.place === place && part.value : whole.value;
  if (!whole.value) return <Pending what="the changes" loaded={whole} />;
  const { base, files, hasMoreFiles } = whole.value;
  if (files.length === 0)
    return (
      <Empty>
        Nothing differs from <code>{base}</code> yet.
      </Empty>
    );
  const next = page ? page.next : null;
  return (
    <>
      <Pending what="newer changes" loaded={whole} />
      <details open={files.length <= 12}>
        <summary>
          {hasMoreFiles && 'More than '}
          {counted(files.length, 'file')} changed against <code>{base}</code>, uncommitted work included
        </summary>
        <ul class="files">
          {files.map(({ path: name, added, removed }) => (
            <li key={name} class="row">
              <button
                type="button"
                aria-pressed={name === path}
                onClick={() => setPlace({ path: name === path ? undefined : name, starts: [0] })}
              >
                {visible(name)}
              </button>
              <span class="counts">
                {added === null ? (
                  'binary'
                ) : (
                  <>
                    <b class="good">+{added}</b> <b class="bad">−{removed}</b>
                  </>
                )}
              </span>
            </li>
          ))}
        </ul>
      </details>
      {!page && <Pending what="the changes" loaded={{ failure: part.failure }} />}
      {page && (
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it
        <section key={place} class="scroller card patch" aria-label="Patch" tabIndex={0}>
          {linesOf(page.patch).map(({ text, look }, at) => (
            <div key={at} class={look}>
              {text || ' '}
            </div>
          ))}
        </section>
      )}
      {(from > 0 || next !== null) && (
        <div class="buttons">
          <span class="quiet grows">Page {starts.length}</span>
          <button
            type="button"
            aria-disabled={from === 0}
            onClick={() => from > 0 && setPlace({ path, starts: starts.slice(0, -1) })}
          >
            Previous page
          </button>
          <button
            type="button"
            aria-disabled={next === null}
            onClick={() => next !== null && setPlace({ path, starts: [...starts, next] })}
          >
            Next page
          </button>
        </div>
      )}
    </>
  );
}
