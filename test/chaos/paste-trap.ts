import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../support/until.ts';

/**
 * Freezes a runner at the worst moment, which chance would hardly find: it has decided to paste, and tmux has
 * not heard yet. A `tmux` on the runner's PATH passes each command on, and once armed holds the next paste back.
 */
export function pasteTrap(dir: string) {
  const folder = join(dir, 'trap');
  const [armed, sprung, held, relay] = ['armed', 'sprung', 'held', 'relay.cjs'].map((name) => join(folder, name));
  const tmux = execFileSync('sh', ['-c', 'command -v tmux'], { encoding: 'utf8' }).trim();
  const script = `#!/usr/bin/env bash
[[ " $* " == *" -C "* ]] || exec '${tmux}' "$@"
exec 3<&0
exec '${tmux}' "$@" < <(exec '${process.execPath}' '${relay}' $PPID <&3 2>/dev/null)
`;
  const relayScript = `const fs = require('node:fs');
require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const isCaught = line.includes('paste-buffer -p') && fs.existsSync('${armed}');
  if (isCaught) {
    fs.writeFileSync('${held}', '');
    fs.renameSync('${armed}', '${sprung}');
    process.kill(Number(process.argv[2]), 'SIGSTOP');
    while (fs.existsSync('${sprung}')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);
  }
  process.stdout.write(line + '\\n', () => isCaught && fs.rmSync('${held}'));
});
`;
  mkdirSync(folder);
  writeFileSync(join(folder, 'tmux'), script, { mode: 0o755 });
  writeFileSync(relay, relayScript);
  return {
    path: `${folder}:${process.env.PATH}`,
    arm: () => writeFileSync(armed, ''),
    isSprung: () => existsSync(sprung),
    /** Resolves when the paste has been passed on. A runner that woke before that would hang up on it. */
    async release() {
      rmSync(sprung, { force: true });
      await until('the paste to be passed on', () => !existsSync(held), 5000);
    },
  };
}
