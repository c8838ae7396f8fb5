/** Comments are posted under the operator's own login, so only this string tells ours from theirs. */
export const MARKER = '<!-- the-loop:agent-comment -->';

const ATTRIBUTION = '🤖 _the-loop, autonomous comment_';

/** Give it the raw body: the marker is hidden text, which `visibleText` removes. */
export function isSelfAuthored(body: string): boolean {
  return body.includes(MARKER);
}

export function stamp(body: string): string {
  return isSelfAuthored(body) ? body : `${body}\n\n${ATTRIBUTION}\n${MARKER}`;
}

const TAG = '[the-loop]';

/**
 * Puts our header and footer around a message. The header keeps a leading `!` or `/` from being a command, the
 * footer keeps a trailing `\` from swallowing the submit, and the id in both is what a receipt confirms.
 */
export function frame(ref: string, id: string, title: string, body: string): string {
  const unforgeable = body.replace(/^([^\S\n]*)(\[the-loop\])/gim, '$1\\$2');
  return `${TAG} ${ref} ${title} (id ${id})\n${unforgeable}\n${TAG} end of ${id}`;
}

export function messageIdsIn(prompt: string): string[] {
  return Array.from(prompt.matchAll(/(?<!\\)\[the-loop\] end of ([\da-f]{12})/g), ([, id]) => id as string);
}

/** Whether an input box holds one of our messages, whole or folded into the agent's own placeholder. */
export function looksFramed(draft: string): boolean {
  return draft.includes(TAG) || draft.startsWith('[Pasted ');
}
