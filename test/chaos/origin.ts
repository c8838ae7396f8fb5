import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createOrigin } from '../support/git.ts';

/** A remote that, once armed, holds the next push after it has received the commits and before it moves the branch. */
export async function holdingOrigin(dir: string) {
  const path = await createOrigin(dir);
  const [armed, sprung] = [join(path, 'armed'), join(path, 'sprung')];
  const hook = `#!/bin/sh
mv '${armed}' '${sprung}' 2>/dev/null || exit 0
while [ -e '${sprung}' ]; do sleep 0.05; done
`;
  mkdirSync(join(path, 'hooks'), { recursive: true });
  writeFileSync(join(path, 'hooks/pre-receive'), hook, { mode: 0o755 });
  return {
    path,
    arm: () => writeFileSync(armed, ''),
    isSprung: () => existsSync(sprung),
    release: () => rmSync(sprung, { force: true }),
  };
}
