import { readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import { readConfigText } from '../../config/yaml/read-config-text.ts';
import { readScenarios, type Scenario } from './read-scenarios.ts';

const DEFAULT_GLOBS = [
  '**/tests/integration/**/*.py',
  '**/*_integration_test.py',
  '**/*.integration.test.{ts,js}',
  '**/integration/**/*_test.go',
];
const NOT_OUR_TESTS = ['.git', 'node_modules', '.venv'];

export function findScenarios(root: string, globs: readonly string[]): Scenario[] {
  const matches = picomatch(globs.length > 0 ? [...globs] : DEFAULT_GLOBS);
  return filesUnder(root, '')
    .filter((file) => matches(file))
    .sort()
    .flatMap((file) => readScenarios(readConfigText(join(root, file)), file));
}

function filesUnder(root: string, folder: string): string[] {
  return readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = posix.join(folder, entry.name);
    if (entry.isFile()) return path;
    return entry.isDirectory() && !NOT_OUR_TESTS.includes(entry.name) ? filesUnder(root, path) : [];
  });
}
