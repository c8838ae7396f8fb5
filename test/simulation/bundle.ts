import { mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import type { Patch } from '../chaos/private-build.ts';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));

export function patched({ file, pattern, replacement }: Patch): string {
  const source = readFileSync(join(ROOT, file), 'utf8');
  if (!pattern.test(source)) throw new Error(`${file} no longer holds ${pattern}: mend the mutant`);
  return source.replace(pattern, replacement);
}

/** The simulation and the product's source in one module, with one file patched for a mutant. */
export async function bundle(patch?: Patch): Promise<typeof import('./simulate.ts')> {
  // Under the root, so that the bundle finds its packages.
  mkdirSync(join(ROOT, '.cache'), { recursive: true });
  const folder = mkdtempSync(join(ROOT, '.cache', 'simulation-'));
  const outfile = join(folder, 'simulate.mjs');
  function load({ path, suffix }) {
    if (suffix === '?raw') return { contents: readFileSync(path), loader: 'text' };
    return patch && path === join(ROOT, patch.file) ? { contents: patched(patch), loader: 'ts' } : undefined;
  }
  try {
    await build({
      ...{ entryPoints: [join(ROOT, 'test/simulation/simulate.ts')], outfile, sourcemap: 'inline' },
      ...{ bundle: true, packages: 'external', platform: 'node', format: 'esm' },
      plugins: [{ name: 'mutant', setup: ({ onLoad }) => onLoad({ filter: /./ }, load) }],
    });
    return await import(pathToFileURL(outfile).href);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
