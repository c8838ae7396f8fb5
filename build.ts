import { rm } from 'node:fs/promises';
import { build } from 'esbuild';

const SERVICES = ['ingest', 'dispatcher', 'tmux-runner', 'notifier', 'audit', 'admin'];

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
  logLevel: 'warning',
});
