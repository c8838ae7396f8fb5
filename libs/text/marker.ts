/** Comments may be posted under the operator's own login, and then only this string tells ours from theirs. */
export const MARKER = '<!-- the-loop:agent-comment -->';
const ATTRIBUTION = '🤖 _the-loop, autonomous comment_';
const NOTICE_TAG = /<!-- the-loop:notice:[\w-]+ (by the agent )?-->$/;

/**
 * Whether the marker stands where a program puts it: first or last, and not in a quote. A person's reply may hold it
 * anywhere else. Give it the raw body: the marker is hidden text, which `visibleText` removes.
 */
export function isMarked(body: string): boolean {
  if (!body.includes(MARKER)) return false;
  const text = beforeSuffix(body.trim().replace(NOTICE_TAG, '').trimEnd(), ATTRIBUTION);
  const lastLine = text.slice(text.lastIndexOf('\n') + 1);
  return text.startsWith(MARKER) || (lastLine.endsWith(MARKER) && !lastLine.trimStart().startsWith('>'));
}

function beforeSuffix(text: string, suffix: string): string {
  return text.endsWith(suffix) ? text.slice(0, -suffix.length).trimEnd() : text;
}

export function stamp(body: string): string {
  return isMarked(body) ? body : `${body}\n\n${ATTRIBUTION}\n${MARKER}`;
}

/** A comment as we post it. The id lets a retry find it. */
export function asNotice(body: string, id: string, isByAgent: boolean): string {
  return `${stamp(body).trimEnd()}\n<!-- the-loop:notice:${id} ${isByAgent ? 'by the agent ' : ''}-->`;
}

export function isNotice(body: string, id: string): boolean {
  return body.includes(`<!-- the-loop:notice:${id} `);
}

/** What an agent said, if that is what we posted in this comment. */
export function agentsWords(body: string): string | undefined {
  const tag = NOTICE_TAG.exec(body.trimEnd());
  return tag?.[1] && beforeSuffix(beforeSuffix(body.slice(0, tag.index).trimEnd(), MARKER), ATTRIBUTION);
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
