import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

/** Stays at its end as it grows, unless the reader has scrolled away. `top` changes when more is put in front. */
export function Scroller(props: { label: string; look: string; top?: unknown; children: ComponentChildren }): VNode {
  const { label, look, top, children } = props;
  const box = useRef<HTMLElement>(null);
  const last = useRef(top);
  // As it stands before this render changes it.
  const fromEnd = box.current ? box.current.scrollHeight - box.current.clientHeight - box.current.scrollTop : 0;
  useLayoutEffect(() => {
    const { current: element } = box;
    if (element && (fromEnd < 4 || top !== last.current))
      element.scrollTop = element.scrollHeight - element.clientHeight - fromEnd;
    last.current = top;
  });
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard scrolls it
    <section ref={box} class={`scroller ${look}`} aria-label={label} tabIndex={0}>
      {children}
    </section>
  );
}
