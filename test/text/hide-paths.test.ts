import { expect, test } from 'vitest';
import { hidePaths } from '../../libs/text/hide-paths.ts';

const WORDS = [
  ['/home/op', '~'],
  ['/home/op/w (1)/shop', '.'],
  ['/', 'root'],
  [undefined, 'none'],
];

test.each([
  ['See `/home/op/w (1)/shop/src/a.js:3`.', 'See `src/a.js:3`.'],
  ['[a](file:///home/op/w (1)/shop/.env)', '[a](.env)'],
  ['cd /home/op/w (1)/shop && ls /home/op/w (1)/shop/', 'cd . && ls ./'],
  ['PATH=/home/op/bin:/home/op/.cargo/bin in /home/op.', 'PATH=~/bin:~/.cargo/bin in ~.'],
  ...['/home/opal', '/home/op.bak', '/srv/home/op/x', 'https://example.com/home/op/x', '/usr/bin'].map((text) => [
    text,
    text,
  ]),
])('%s', (text, expected) => {
  expect(hidePaths(text, WORDS)).toBe(expected);
});
