import { defineConfig } from 'vitest/config';
import base from '../../vitest.config.ts';

// One file at a time: a webhook has a deadline, which 200 agents on the same cores would spend.
export default defineConfig({
  test: { ...base.test, fileParallelism: false, include: ['test/heavy/*.test.ts'], exclude: [] },
});
