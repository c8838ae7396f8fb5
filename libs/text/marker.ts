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
