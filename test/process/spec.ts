export const artifact = (...headings: string[]) =>
  `---\nstatus: approved\n---\n${headings.map((heading) => `\n## ${heading}\n\nText.\n`).join('')}`;

/** A spec that passes every check. */
export const SPEC = {
  'requirements.md': artifact('Requirements', 'Security considerations'),
  'design.md': artifact('Architecture', 'Security design', 'Testing strategy'),
  'testing-plan.md': artifact('Test matrix', 'Verification environment', 'Evidence plan', 'Verification results'),
  'tasks.md': `${artifact('Task list')}\n- [x] one\n`,
  'execution-log.md': artifact(
    ...['Design critic review', 'Review cycles', 'Security review (gate)', 'Final validation evidence'],
    ...['Capability docs', 'Documentation', 'Pull requests'],
  ),
};

export const folderOf = (files: Record<string, string | undefined>) => ({
  path: 'specs/issue-1',
  files: new Map(Object.entries(files).filter((entry): entry is [string, string] => entry[1] !== undefined)),
});
