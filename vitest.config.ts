import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    exclude: ['test/agents/**', 'test/compose/**', 'test/heavy/**', 'test/packaging/**'],
    globalSetup: 'test/support/build-once.ts',
    // Most tests wait on other processes, so more workers than cores pay off.
    maxWorkers: 4,
    // Tests share no state in their own process, and importing the source again for each file is slow.
    isolate: false,
    restoreMocks: true,
    testTimeout: 90_000,
    hookTimeout: 60_000,
  },
});
