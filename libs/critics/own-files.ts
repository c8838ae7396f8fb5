import { posix } from 'node:path';
import type { Critic } from './critic.ts';

/** A commit's files. */
export interface Tree {
  /** By path: whether it is executable. */
  files: ReadonlyMap<string, boolean>;
  read(path: string): Promise<string>;
}

/** What these are given is a program. */
const INTERPRETER = /^(\.|source|(ba|da|z)?sh|node|deno|bun|tsx|python[\d.]*|ruby|perl|php|awk)$/;
const TASK_FILES: Record<string, string[]> = {
  ...Object.fromEntries(['npm', 'pnpm', 'yarn'].map((name) => [name, ['package.json', '.npmrc']])),
  make: ['GNUmakefile', 'makefile', 'Makefile'],
  just: ['justfile'],
};
/** What an agent takes as its instructions or settings. */
const INSTRUCTIONS = /(^|\/)((AGENTS|CLAUDE)(\.\w+)?\.md$|\.cursorrules$|\.(the-loop|agents|claude|codex|cursor)\/)/;
const MOST_SCRIPTS = 100;

/**
 * Tells the paths that are the critic's own, and so must be the default branch's: an agent's instructions, each script
 * that its entry names with the folder that it is in, and each script that those name.
 */
export async function ownFilesOf({ command, args, cwd }: Critic, tree: Tree): Promise<(path: string) => boolean> {
  function scriptsIn(text: string, folders: string[]): string[] {
    const words = text.split(/[\s"'`;&|()<>=,]+/).filter((word) => word && !word.startsWith('-') && word !== 'run');
    return words.flatMap((word, index) => {
      const relative = word.replace(/^(\{cwd\}|\$\{?\w+\}?)?\//, '');
      const isRun = INTERPRETER.test(posix.basename(words[index - 1] ?? ''));
      const named = folders.map((folder) => posix.join(folder, relative)).filter((path) => tree.files.has(path));
      const tasks = Object.hasOwn(TASK_FILES, word) ? (TASK_FILES[word] ?? []) : [];
      return [...named.filter((path) => isRun || tree.files.get(path)), ...tasks.map((name) => posix.join(cwd, name))];
    });
  }

  const program = command.includes('/') ? [posix.normalize(command)] : [];
  const named = [...program, ...scriptsIn([command, ...args].join(' '), ['.', cwd])];
  const folders = named.map(posix.dirname).filter((folder) => folder !== '.' && folder !== posix.join(cwd));
  const scripts = new Set(named);
  for (const path of scripts) {
    if (!tree.files.has(path) || scripts.size > MOST_SCRIPTS) continue;
    for (const next of scriptsIn(await tree.read(path), ['.', cwd, posix.dirname(path)])) scripts.add(next);
  }
  return (path) =>
    scripts.has(path) || INSTRUCTIONS.test(path) || folders.some((folder) => path.startsWith(`${folder}/`));
}
