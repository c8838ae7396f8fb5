import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/agents/**', 'test/compose/**', 'test/packaging/**'],
    globalSetup: 'test/support/build-once.ts',
    // Most tests wait on other processes, so more workers than cores pay off.
    maxWorkers: 3,
    testTimeout: 90_000,
    hookTimeout: 60_000,
  },
});
