const TEXT_FLAGS = ['--text', '--body', '--question', '--prompt', '--finding', '--reason'];
const LIKE_A_GLOBAL_OPTION = /^(-c|--version$|--config=)/;

/** Global options are read anywhere, so a text such as `-c is ignored` has to be joined to its flag. */
export function bindTextValues(words: readonly string[]): string[] {
  const bound: string[] = [];
  for (const word of words) {
    const isText = TEXT_FLAGS.includes(bound.at(-1) ?? '') && LIKE_A_GLOBAL_OPTION.test(word);
    bound.push(isText ? `${bound.pop()}=${word}` : word);
  }
  return bound;
}
