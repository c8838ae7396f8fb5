import { join, posix } from 'node:path';
import { AgentFolder } from '../../sandbox/agent-files.ts';
import { decodeText } from '../../text/decode.ts';
import { filesOf, GRAPH } from '../graph.ts';
import { GRAPH_STATE_FILE } from '../mirror/mirrors.ts';
import type { SpecFolder } from './evaluate.ts';

export const KNOWN_FILES = new Set([GRAPH_STATE_FILE, ...GRAPH.nodes.flatMap(({ checks }) => checks.flatMap(filesOf))]);

/** A folder that does not exist yet is empty. Names are matched exactly, even on a disk that ignores case. */
export function readSpecFolder(root: string, specDir: string, id: string): SpecFolder {
  const path = posix.join(specDir, id);
  const files = new Map<string, string | Error>();
  const checkout = new AgentFolder(root);
  for (const name of checkout.names(path).filter((candidate) => KNOWN_FILES.has(candidate))) {
    try {
      const bytes = checkout.read(join(path, name));
      if (bytes) files.set(name, decodeText(bytes));
    } catch (error) {
      files.set(name, error as Error);
    }
  }
  return { path, files };
}
