import { h } from './dom.js';

/** The open work item is in the address, so it can be shared and survives a sign-in. */
export const selectedRef = () => new URLSearchParams(location.search).get('ref');

export function itemLink(ref, ...children) {
  const onclick = (event) => {
    if (event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    history.pushState(null, '', event.currentTarget.href);
    dispatchEvent(new PopStateEvent('popstate'));
  };
  return h('a', { href: ref ? `/?${new URLSearchParams({ ref })}` : '/', onclick }, ...children);
}
