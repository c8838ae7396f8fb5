import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkWorkItem } from '../../libs/process/gate/check-work-item.ts';
import { evaluateGate, formatFinding } from '../../libs/process/gate/evaluate.ts';
import { nodeNamed } from '../../libs/process/graph.ts';
import { withPhase } from '../../libs/process/mirror/mirrors.ts';
import { TEMPLATES } from '../../libs/process/templates/templates.ts';
import { decodeText } from '../../libs/text/decode.ts';
import { artifact, folderOf, SPEC } from './spec.ts';

const findings = (node: string, files, skipped: string[] = []) =>
  evaluateGate(folderOf({ ...SPEC, ...files }), skipped).findings[node]?.map(formatFinding);
const inRequirements = (text: string) => findings('requirements-definition', { 'requirements.md': text });
const REQUIREMENTS = SPEC['requirements.md'];

test.each([
  ['as written', (text) => text],
  ['saved on Windows', (text) => decodeText(Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`))],
  ['with underlined headings', (text) => text.replace(/^## (.*)/gm, '$1\n===')],
  ['with a quoted status', (text) => text.replace('approved', '"approved" # final')],
])('a whole spec passes %s', (_, change) => {
  const files = Object.fromEntries(Object.entries(SPEC).map(([name, text]) => [name, change(text)]));
  expect(Object.values(evaluateGate(folderOf(files), []).findings).flat()).toEqual([]);
});

test('a missing heading is reported with the file, the line and the nearest one', () => {
  expect(inRequirements(artifact('Requirements', 'Security Considerations'))).toEqual([
    'specs/issue-1/requirements.md:9: the heading "Security considerations" is missing; the nearest is "Security Considerations"',
  ]);
});

test.each([
  '```\n## X\ntext\n```',
  '~~~~\n```\n## X\ntext\n~~~~',
  '<!--\n## X\ntext\n-->',
  '> ## X\n> text',
  '    ## X',
])('no heading counts in %j', (hidden) => {
  const text = `${artifact('Requirements')}\n${hidden.replace('X', 'Security considerations')}\n`;
  expect(inRequirements(text)).toEqual([expect.stringContaining('is missing')]);
});

test.each([
  [REQUIREMENTS.replace('approved', 'draft'), ':2: not locked'],
  [REQUIREMENTS.replace('---\nstatus: approved\n---', 'status: approved'), ':1: not locked'],
  [REQUIREMENTS.replace('status', 'status: draft\nstatus'), ':3: the front matter is not valid YAML'],
  [REQUIREMENTS.replace('status', 'riskTier: high\nstatus'), ':2: riskTier must be'],
  [REQUIREMENTS.replace('Text.', '<!-- later -->'), ':5: the section "Requirements" is empty'],
  [`${REQUIREMENTS}\n\`\`\`mermaid\nA --> B\n\`\`\`\n`, ':13: this Mermaid block must open'],
  [`${REQUIREMENTS}\n\`\`\`\nrest\n`, ':13: this code fence is never closed'],
  [`${REQUIREMENTS}\n<!-- note ->\n\n- [ ] hidden\n`, ':13: this comment is never closed'],
  [REQUIREMENTS.replace('status', 'risk_tier: 5\nstatus'), ':2: risk_tier is not read; write riskTier'],
])('a malformed artifact blocks: %#', (text, message) => {
  expect(inRequirements(text)).toEqual([expect.stringContaining(message)]);
});

test('a bug has bugfix.md instead of requirements.md, never both', () => {
  const bugfix = { 'bugfix.md': REQUIREMENTS };
  expect(findings('requirements-definition', { ...bugfix, 'requirements.md': undefined })).toEqual([]);
  expect(findings('requirements-definition', bugfix)).toEqual([expect.stringContaining('exactly one')]);
});

test('security markers are carried from a bugfix into the design, and a comment does not answer them', () => {
  const files = { 'requirements.md': undefined, 'bugfix.md': `${REQUIREMENTS}Two Trust\nboundaries.` };
  const withDesign = (text) => findings('design', { ...files, 'design.md': SPEC['design.md'] + text });
  expect(withDesign('<!-- trust boundary -->')).toEqual([
    expect.stringContaining('"trust boundary" is in bugfix.md:12'),
  ]);
  expect(withDesign('The trust boundary holds.')).toEqual([]);
  expect(withDesign('Both trust boundaries hold.')).toEqual([]);
});

test('boxes count in any list, but not in code', () => {
  const tasks = `${SPEC['tasks.md']}* [ ] a\n  1. [ ] b\n\nWrite \`- [ ]\`.\n\n\`\`\`\n- [ ] c\n\`\`\`\n`;
  expect(findings('implementation', { 'tasks.md': tasks })).toEqual([
    'specs/issue-1/tasks.md:10: unticked: * [ ] a',
    'specs/issue-1/tasks.md:11: unticked: 1. [ ] b',
  ]);
});

test('a check with headings but no file blocks', () => {
  const node = { ...nodeNamed('design'), checks: [{ sections: ['Architecture'], produces: false, ticked: false }] };
  expect(evaluateGate(folderOf(SPEC), [], [node]).findings.design).toHaveLength(1);
  expect(findings('evidence', { 'execution-log.md': undefined })).toEqual([expect.stringContaining('file is missing')]);
});

test('without a testing plan, the results go in the log', () => {
  const files = { 'testing-plan.md': undefined };
  expect(findings('verification', files)).toEqual([expect.stringContaining('testing-plan.md: the file is missing')]);
  expect(findings('verification', files, ['test-planning'])).toEqual([expect.stringContaining('execution-log.md')]);
});

test('a template has the right headings, and passes only once filled in', () => {
  const all = (change) => {
    const files = Object.entries(TEMPLATES).map(([name, text]) => [name, change(text.replace('draft', 'approved'))]);
    return Object.values(evaluateGate(folderOf({ ...Object.fromEntries(files), 'bugfix.md': undefined }), []).findings);
  };
  expect(all((text) => text).filter((found) => found.length === 0)).toHaveLength(1);
  expect(all((text) => text.replace(/<!--.*-->/g, 'Text.')).flat()).toEqual([]);
});

test('a malformed artifact blocks beyond a waiting gate, while unfinished work does not', () => {
  const blocked = (files) =>
    checkWorkItem('issue-1', folderOf(files), 'recomputed').nodes.flatMap((row) =>
      row.status === 'block' ? row.node : [],
    );
  expect(blocked({ 'design.md': 'garbage' })).toEqual(['design']);
  expect(blocked({ 'tasks.md': `${SPEC['tasks.md']}- [ ] two\n` })).toEqual([]);
});

test('a corrupt state counts as empty, and a required node cannot be skipped', () => {
  for (const text of ['{', '{"skips":{"phase-selection":{}}}']) {
    const checked = checkWorkItem('issue-1', folderOf({ 'graph-state.json': text }), 'recomputed');
    expect(checked).toMatchObject({ currentNode: 'phase-selection', ok: false, warnings: [expect.any(String)] });
  }
});

test("setting the log's phase changes nothing else", () => {
  expect(withPhase('---\r\nphase: a\r\nx: 1\r\n---\r\nphase: b', 'design')).toBe(
    '---\r\nphase: design\r\nx: 1\r\n---\r\nphase: b',
  );
  expect(withPhase('---\nx: 1\n---\n', 'design')).toBe('---\nx: 1\nphase: design\n---\n');
  expect(withPhase(undefined, 'design')).toMatch(/^---\nphase: design\n---\n\n# Execution log/);
  const lines = fc.array(fc.constantFrom('---', 'phase: x', 'a: 1', '# Log', '', '```', '<!--', '- [ ]'));
  const settles = fc.property(lines, (parts) => {
    const log = parts.join('\n');
    expect(withPhase(withPhase(log, 'a'), 'b')).toBe(withPhase(log, 'b'));
    expect(findings('design', { 'design.md': log })?.length).toBeGreaterThan(0);
  });
  fc.assert(settles, { seed: 7, numRuns: 100 });
});
