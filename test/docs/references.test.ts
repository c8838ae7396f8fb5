import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { createProgram } from '../../services/cli/program.ts';

const pages = [
  'README.md',
  ...readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => join('docs', name)),
];
const read = (page: string) => readFileSync(page, 'utf8');

test.each(pages)('every link in %s leads to a file', (page) => {
  const targets = Array.from(read(page).matchAll(/\]\((?!\w+:|#)([^)#]+)/g), ([, target]) => target);
  expect(targets.filter((target) => !existsSync(join(dirname(page), target)))).toEqual([]);
});

test('every the-loop command and flag, and every make target, in a shell example exists', () => {
  const lines = pages.flatMap((page) =>
    Array.from(read(page).matchAll(/```(?:sh|bash|console)\n([^`]*)```/g)).flatMap(([, block]) => block.split('\n')),
  );
  const words = (program: string) =>
    lines.flatMap((line) => new RegExp(`^(?:\\$ )?${program} ([^#|>&]*)`).exec(line)?.[1].trim() ?? []);
  expect(words('the-loop').length).toBeGreaterThan(10);
  for (const line of words('the-loop')) {
    let command = createProgram();
    const flags = [];
    for (const word of line.split(/\s+/)) {
      flags.push(...command.options.map(({ long }) => long));
      command = command.commands.find((child) => child.name() === word) ?? command;
      if (word.startsWith('--')) expect([...flags, '--help'], line).toContain(word.split('=')[0]);
    }
    if (!line.startsWith('--')) expect(command.commands, line).toEqual([]);
  }
  for (const line of words('make')) expect(read('Makefile')).toMatch(new RegExp(`^${line.split(' ')[0]}:`, 'm'));
});
