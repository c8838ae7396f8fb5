/** Puts a word in place of each folder, where a path begins with it. With the word `.`, paths below it become relative. */
export function hidePaths(
  text: string,
  words: readonly (readonly [folder: string | undefined, word: string])[],
): string {
  const folders = words.flatMap(([folder = '', word]) => (folder.length > 1 ? [{ folder, word }] : []));
  return folders
    .sort((a, b) => b.folder.length - a.folder.length)
    .reduce((hidden, { folder, word }) => {
      const literal = folder.replace(/\/$/, '').replace(/[^\w/]/g, '\\$&');
      const start = new RegExp(`(?:file://|(?<![\\w./~-]))${literal}(?:(/)(?=[\\w.])|(?![\\w-]|\\.\\w))`, 'g');
      return hidden.replace(start, (_, slash = '') => (word === '.' && slash ? '' : word + slash));
    }, text);
}
