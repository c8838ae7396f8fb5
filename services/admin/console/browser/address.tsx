import type { ComponentChildren, VNode } from 'preact';
import { type Query, searchOf } from './api.ts';
import { Shared } from './shared.ts';

// All that chooses what is shown is in the address, so it can be shared and outlasts a sign-in.

export type Address = Record<string, string | undefined>;

const readAddress = (): Address => Object.fromEntries(new URLSearchParams(location.search));
export const address = new Shared(readAddress());
addEventListener('popstate', () => address.set(readAddress()));

export function go(to: Query, how: 'pushState' | 'replaceState' = 'pushState'): void {
  history[how](null, '', `/${searchOf(to)}`);
  address.set(readAddress());
}

export function Link({
  to,
  isCurrent,
  children,
}: {
  to: Query;
  isCurrent?: boolean;
  children: ComponentChildren;
}): VNode {
  function follow(event: MouseEvent): void {
    if (event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    go(to);
  }
  return (
    <a href={`/${searchOf(to)}`} aria-current={isCurrent ? 'page' : undefined} onClick={follow}>
      {children}
    </a>
  );
}
