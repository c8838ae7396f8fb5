import { readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import { readConfigText } from '../../config/yaml/read-config-text.ts';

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

export interface Scenario {
  feature: string;
  scenario: string;
  requirement: string;
  steps: string[];
  file: string;
  line: number;
}

const COMMENT_MARKERS = /^(?:\s|#|\/\/+|\/\*+|\*+(?!\/)|[rb]?"""|''')+|(?:\*\/|"""|''')\s*$/g;
const LABEL = /^(feature|scenario(?: outline)?|requirement):\s*(.*)$/i;
const STEP = /^(?:given|when|then|and|but)\s/i;

/** Gherkin in the comments or docstrings of a test file, in any language. */
function readScenarios(text: string, file: string): Scenario[] {
  const scenarios: Scenario[] = [];
  let feature = '';
  let nextRequirement = '';
  let open: Scenario | undefined;
  for (const [index, written] of text.split(/\r\n?|\n/).entries()) {
    const line = written.replace(COMMENT_MARKERS, '').trim();
    const [, label = '', value = ''] = LABEL.exec(line) ?? [];
    const kind = label.toLowerCase();
    if (kind === 'feature') {
      feature = value;
      open = undefined;
    } else if (kind === 'requirement') {
      if (open && !open.requirement) open.requirement = value;
      else nextRequirement = value;
    } else if (kind) {
      open = { feature, scenario: value, requirement: nextRequirement, steps: [], file, line: index + 1 };
      nextRequirement = '';
      scenarios.push(open);
    } else if (STEP.test(line)) open?.steps.push(line);
  }
  return scenarios;
}
