import { cpSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const NOT_COPIED = ['.git', '.cache', 'node_modules', 'dist', 'test'];

export interface Patch {
  file: string;
  pattern: RegExp;
  replacement: string;
}

/** Builds a copy of the source in `folder`, and returns its dist. Nothing else can rebuild that under a run. */
export async function privateBuild(folder: string, patch?: Patch): Promise<string> {
  for (const name of readdirSync(ROOT).filter((each) => !NOT_COPIED.includes(each)))
    cpSync(join(ROOT, name), join(folder, name), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  if (patch) {
    const source = readFileSync(join(folder, patch.file), 'utf8');
    if (!patch.pattern.test(source)) throw new Error(`${patch.file} no longer holds ${patch.pattern}: mend the mutant`);
    writeFileSync(join(folder, patch.file), source.replace(patch.pattern, patch.replacement));
  }
  await execa('npm', ['run', '--silent', 'build'], { cwd: folder });
  return join(folder, 'dist');
}
