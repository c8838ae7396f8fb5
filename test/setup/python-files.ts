import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

export const STARTED_AT = '2026-03-02T09:15:00Z';

export const slugOf = (ref: string) => ref.replace(/[^\w.-]+/g, '-');
export const started = (ref: string) => ({
  ref,
  command: 'start',
  source: 'comment',
  actor: 'maintainer',
  requestedAt: STARTED_AT,
});

/** Writes a state directory as the Python tool keeps it. */
export function pythonFiles(root: string) {
  function write(path: string, content: unknown) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), typeof content === 'string' ? content : `${JSON.stringify(content, null, 2)}\n`);
  }
  return {
    root,
    write,
    portable: (ref: string, sections: object) => write(`portable/${slugOf(ref)}.json`, { ref, ...sections }),
    local: (ref: string, fields: object = {}) =>
      write(`local/${slugOf(ref)}.json`, {
        workItem: { ref },
        harness: 'scripted',
        harnessSessionId: slugOf(ref),
        cwd: root,
        createdAt: '',
        tmuxTarget: `loop-${slugOf(ref)}`,
        ...fields,
      }),
  };
}
