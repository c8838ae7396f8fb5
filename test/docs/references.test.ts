import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { createProgram } from '../../services/cli/program.ts';

const pages = [
  'README.md',
  'CHANGELOG.md',
  ...readdirSync('docs')
    .filter((name) => name.endsWith('.md'))
    .map((name) => join('docs', name)),
];
const read = (page: string) => readFileSync(page, 'utf8');
const prose = (page: string) => read(page).replace(/^```.*?^```/gms, '');
const linksOf = (page: string) => Array.from(prose(page).matchAll(/\]\((?!\w+:)([^)]+)\)/g), ([, link]) => link);

/** As GitHub and Gitea name a page's headings. */
const anchorsOf = (page: string) =>
  Array.from(prose(page).matchAll(/^#+ (.+)$/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

function isBroken(link: string, from: string) {
  const [path, anchor] = link.split('#');
  const target = path ? join(dirname(from), path) : from;
  return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
}

test.each(pages)('every link in %s leads to a file, and to its heading', (page) => {
  expect(linksOf(page).filter((link) => isBroken(link, page))).toEqual([]);
});

test("the README's index leads to every page", () => {
  const index = read('README.md').split('## Docs\n')[1];
  expect(pages.filter((page) => page !== 'README.md' && !index.includes(`(${page})`))).toEqual([]);
});

test('every page that the source, a message or a config file names exists', () => {
  const files = ['libs', 'services', '.the-loop', '.github']
    .flatMap((top) => readdirSync(top, { recursive: true }).map((name) => join(top, String(name))))
    .filter((name) => /\.(tsx?|ya?ml|json)$/.test(name));
  const links = [...files, 'docker-compose.yml'].flatMap(
    (file) => read(file).match(/docs\/[a-z-]+\.md(#[\w-]+)?/g) ?? [],
  );
  expect(links.length).toBeGreaterThan(3);
  expect(links.filter((link) => isBroken(link, 'README.md'))).toEqual([]);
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
