import { readFile, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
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

/** zod would bring its messages in some fifty languages to every start of the command. */
const englishOnly: Plugin = {
  name: 'english-only',
  setup(bundler): void {
    bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, ({ path }) => ({
      contents: "export { default as en } from './en.js';",
      resolveDir: dirname(path),
    }));
  },
};

await rm('dist', { recursive: true, force: true });
// With the libraries built in, a service starts in half the time, and the command runs without node_modules.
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
  mainFields: ['module', 'main'],
  // V8 keeps the source, at two bytes a character if a comment has one outside Latin-1. Names stay, for stack traces.
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 500,
  legalComments: 'linked',
  // Bull Board serves its pages from its own package, and the other is a native add-on.
  external: ['@bull-board/*', 'msgpackr-extract'],
  // CommonJS libraries expect these.
  banner: {
    js: [
      "import { createRequire as createBundleRequire } from 'node:module';",
      'const require = createBundleRequire(import.meta.url);',
      'const { filename: __filename, dirname: __dirname } = import.meta;',
    ].join('\n'),
  },
  plugins: [englishOnly, rawText],
  logLevel: 'warning',
});

await build({
  entryPoints: ['main.tsx', 'main.css'].map((name) => `services/admin/console/browser/${name}`),
  outdir: 'dist/console',
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2022',
  logLevel: 'warning',
});
