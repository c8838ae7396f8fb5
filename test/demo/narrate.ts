import { styleText } from 'node:util';

const style = (format: 'bold' | 'dim' | 'green', text: string): string =>
  process.stdout.isTTY && !process.env.NO_COLOR ? styleText(format, text) : text;

export const heading = (text: string): void => console.log(`\n${style('bold', text)}`);
export const say = (text: string): void => console.log(`   ${text}`);
export const confirm = (text: string): void => say(`${style('green', '✓')} ${text}`);

/** Shows a comment or a piece of a pane, without the markers that GitHub would hide. */
export function quote(source: string, text: string): void {
  say(style('dim', `${source}:`));
  const lines = text.replace(/<!--.*?-->|^🤖.*?$/gms, '').split('\n');
  for (const line of lines.filter((each) => each.trim())) say(`${style('dim', '│')} ${line.trimEnd()}`);
}
