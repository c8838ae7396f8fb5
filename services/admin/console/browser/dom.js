export const byId = (id) => document.getElementById(id);

/** `h('p.quiet', { title }, 'text', node)`. A string always becomes text, and a missing child is left out. */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split('.');
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const part of parts.flat().filter(Boolean)) {
    if (typeof part === 'string' || part instanceof Node) element.append(part);
    else Object.assign(element, part);
  }
  return element;
}

/** Replaces only the children that changed, so that focus and selected text elsewhere survive an update. */
export function show(parent, ...children) {
  const wanted = children.flat().filter(Boolean);
  for (const [index, child] of wanted.entries()) {
    const existing = parent.childNodes[index];
    const node = typeof child === 'string' ? new Text(child) : child;
    if (!existing) parent.append(node);
    else if (!existing.isEqualNode(node)) existing.replaceWith(node);
  }
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

/** Anything but an http(s) address stays plain text. */
export function link(url, text) {
  return /^https?:\/\//i.test(url) ? h('a', { href: url, target: '_blank', rel: 'noreferrer' }, text) : h('span', text);
}

/** `subject` is what it acts on: `show` must not keep a look-alike that acts on something else. */
export function button(label, subject, action) {
  const onclick = async ({ currentTarget }) => {
    currentTarget.disabled = true;
    await action().finally(() => {
      currentTarget.disabled = false;
    });
  };
  return h('button', { type: 'button', value: subject, onclick }, label);
}
