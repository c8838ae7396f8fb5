import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';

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

const shared: BuildOptions = {
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  plugins: [rawText],
  logLevel: 'warning',
};
const cli = { 'the-loop': 'services/cli/main.ts' };

await rm('dist', { recursive: true, force: true });
await build({
  ...shared,
  entryPoints: { ...cli, ...Object.fromEntries(SERVICES.map((name) => [name, `services/${name}/main.ts`])) },
  outdir: 'dist',
  packages: 'external',
});

// The image hands this one to its host, where there is no node_modules.
if (process.argv.includes('--standalone')) {
  await build({
    ...shared,
    entryPoints: cli,
    outdir: 'dist/standalone',
    outExtension: { '.js': '.mjs' },
    // CommonJS libraries expect these.
    banner: {
      js: [
        "import { createRequire as createBundleRequire } from 'node:module';",
        'const require = createBundleRequire(import.meta.url);',
        'const { filename: __filename, dirname: __dirname } = import.meta;',
      ].join('\n'),
    },
  });
}
