import { describeContent } from '../../libs/process/content.ts';
import { evaluateGate } from '../../libs/process/gate/evaluate.ts';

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

type Files = Record<string, string | undefined>;

/** What the runner reports of a commit that adds this spec and this code. */
export function pushedOf(spec: Files, code: Files, policy, head = {}) {
  const folder = { ...folderOf(spec), path: `${policy.specDir}/issue-1` };
  const inFolder = [...folder.files].map(([name, text]) => [`${folder.path}/${name}`, text]);
  const changed = [...inFolder, ...Object.entries(code)].map(([path, versions]) => ({ path, versions }));
  const content = describeContent(changed, folder, policy);
  const page = { provider: 'github', url: 'https://github.com/acme/shop/issues/1' };
  const own = { commit: content.digests.change, mergeBase: 'base', branch: 'work', page, ...content, ...head };
  return { heads: [own], declaredTier: evaluateGate(folder, []).declaredTier, since: {} };
}
