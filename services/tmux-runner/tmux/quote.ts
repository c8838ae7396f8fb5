// biome-ignore lint/suspicious/noControlCharactersInRegex: control bytes are what must be escaped
const SPECIAL = /[\\"$~\x00-\x1f\x7f]/g;

/** One word for tmux's command parser, whatever it holds. NUL, which tmux cannot carry, is dropped. */
export function quote(text: string): string {
  const escaped = text.replace(SPECIAL, (character) =>
    character === '\0' ? '' : `\\${character.charCodeAt(0).toString(8).padStart(3, '0')}`,
  );
  return `"${escaped}"`;
}

/** A bare name would also match by prefix: `loop-1` finds `loop-15`. */
export function exactTarget(sessionName: string): string {
  return quote(`=${sessionName}:`);
}

/** A tmux format that is true when all of these are. */
export function allOf(...conditions: [string, ...string[]]): string {
  return conditions.reduce((all, condition) => `#{&&:${all},${condition}}`);
}

/** `value` must be free of `,`, `#` and `}`. */
export function equals(variable: string, value: string | number): string {
  return `#{==:#{${variable}},${value}}`;
}
