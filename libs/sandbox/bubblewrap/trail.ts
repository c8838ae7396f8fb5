import { type Dirent, lstatSync, readdirSync, readlinkSync, type Stats } from 'node:fs';
import { dirname, join } from 'node:path';

/** How a path leads to a file or folder. */
export interface Trail {
  real: string;
  stats: Stats;
  /** The symbolic links on the way, which must exist inside too. */
  links: { path: string; target: string }[];
  /** The links and scripts that led us here. Whoever can write one of them chooses where the trail ends. */
  via: string[];
}

const MOST_LINKS = 40;

/** Undefined when the path leads nowhere. */
export function follow(path: string, via: readonly string[] = []): Trail | undefined {
  const links: Trail['links'] = [];
  const ahead = path.split('/');
  let real = '/';
  try {
    for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
      const next = join(real, name);
      if (!lstatSync(next).isSymbolicLink()) {
        real = next;
        continue;
      }
      const target = readlinkSync(next);
      if (links.push({ path: next, target }) > MOST_LINKS) return undefined;
      if (target.startsWith('/')) real = '/';
      ahead.unshift(...target.split('/'));
    }
    return { real, stats: lstatSync(real), links, via: [...via, ...links.map((link) => link.path)] };
  } catch {
    return undefined;
  }
}

export function entriesOf(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** Both are real paths. A folder contains itself. */
export function contains(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder === '/' ? '/' : `${folder}/`);
}

/** The folders above `path`, nearest first. */
export function parentsOf(path: string): string[] {
  return path === '/' ? [] : [dirname(path), ...parentsOf(dirname(path))];
}
