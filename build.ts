import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { build, type Plugin } from 'esbuild';

const SERVICES = ['ingest', 'dispatcher', 'tmux-runner', 'notifier', 'audit', 'admin'];

/** `import page from './page.html?raw'` gives the file's text, as it does under vitest. */
const rawText: Plugin = {
  name: 'raw-text',
  setup(bundler): void {
    bundler.onResolve({ filter: /\?raw$/ }, ({ path, resolveDir }) => ({
      path: join(resolveDir, path.slice(0, -4)),
      suffix: '?raw',
    }));
    bundler.onLoad({ filter: /./ }, async ({ path, suffix }) =>
      suffix === '?raw' ? { contents: await readFile(path), loader: 'text' } : undefined,
    );
  },
};

await rm('dist', { recursive: true, force: true });
await build({
  entryPoints: {
    'the-loop': 'services/cli/main.ts',
    ...Object.fromEntries(SERVICES.map((name) => [name, `services/${name}/main.ts`])),
  },
  outdir: 'dist',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  packages: 'external',
  plugins: [rawText],
  logLevel: 'warning',
});
