import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/**
 * Freezes a runner at the worst moment, which chance would hardly find: it has decided to paste, and tmux has
 * not heard yet. A `tmux` on the runner's PATH passes each command on, and once armed holds the next paste back.
 */
export function pasteTrap(dir: string) {
  const folder = join(dir, 'trap');
  const [armed, sprung] = [join(folder, 'armed'), join(folder, 'sprung')];
  const tmux = execFileSync('sh', ['-c', 'command -v tmux'], { encoding: 'utf8' }).trim();
  const script = `#!/usr/bin/env bash
[[ " $* " == *" -C "* ]] || exec '${tmux}' "$@"
exec 3<&0
exec '${tmux}' "$@" < <(
  exec 2>/dev/null
  LC_ALL=C
  while IFS= read -r line <&3; do
    if [[ -e '${armed}' && $line == *'paste-buffer -p'* ]] && mv '${armed}' '${sprung}'; then
      kill -STOP $PPID
      while [[ -e '${sprung}' ]]; do sleep 0.05; done
    fi
    printf '%s\\n' "$line"
  done
)
`;
  mkdirSync(folder);
  writeFileSync(join(folder, 'tmux'), script, { mode: 0o755 });
  return {
    path: `${folder}:${process.env.PATH}`,
    arm: () => writeFileSync(armed, ''),
    isSprung: () => existsSync(sprung),
    release: () => rmSync(sprung, { force: true }),
  };
}
