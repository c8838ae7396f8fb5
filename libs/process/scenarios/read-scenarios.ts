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
export function readScenarios(text: string, file: string): Scenario[] {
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
