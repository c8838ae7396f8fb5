import { readdirSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import { readConfigText } from '../../config/yaml/read-config-text.ts';
import { filesOf, GRAPH } from '../graph.ts';
import { GRAPH_STATE_FILE } from '../mirror/mirrors.ts';
import type { SpecFolder } from './evaluate.ts';

const KNOWN_FILES = new Set([GRAPH_STATE_FILE, ...GRAPH.nodes.flatMap(({ checks }) => checks.flatMap(filesOf))]);

/** A folder that does not exist yet is empty. Names are matched exactly, even on a disk that ignores case. */
export function readSpecFolder(root: string, specDir: string, id: string): SpecFolder {
  const path = posix.join(specDir, id);
  const files = new Map<string, string | Error>();
  for (const name of namesIn(join(root, path)).filter((candidate) => KNOWN_FILES.has(candidate))) {
    try {
      const file = join(root, path, name);
      // Reading a pipe or a device may never end, and the runner reads for every session.
      files.set(name, statSync(file).isFile() ? readConfigText(file) : new Error('it is not a plain file'));
    } catch (error) {
      files.set(name, error as Error);
    }
  }
  return { path, files };
}

export function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return [];
    throw error;
  }
}
