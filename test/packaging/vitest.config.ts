import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { include: ['test/packaging/*.test.ts'], fileParallelism: false, testTimeout: 600_000, hookTimeout: 900_000 },
});
