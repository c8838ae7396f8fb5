// Not in an e-mail address, not in a URL or path (`node_modules/@types`), not escaped already, not a diff's `@@`.
const ATTACHING_AT = /@(?<![\\@]@|[\p{L}\p{N}][_+%/-]?@)(?=@*[^@])/gu;
const PATH_SIGN = /[/~]|\.[\p{L}\p{N}_]|@(?=["'.])/gu;

/** Agent CLIs read `@path` as "attach this file", without asking. A backslash keeps it text. */
export function escapeAt(text: string, scope: 'all' | 'paths' | 'none'): string {
  if (scope === 'none' || !text.includes('@')) return text;
  return text.replace(/\S+/g, (word) => {
    if (!word.includes('@')) return word;
    const limit = scope === 'all' ? word.length : lastPathSign(word);
    return word.replace(ATTACHING_AT, (at, index: number) => (index <= limit ? `\\${at}` : at));
  });
}

function lastPathSign(word: string): number {
  return [...word.matchAll(PATH_SIGN)].at(-1)?.index ?? -1;
}
