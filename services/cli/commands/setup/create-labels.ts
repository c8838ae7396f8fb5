import type { Answers } from './answers.ts';
import { connectGitHub, failureText, labelFix, ownerAndRepo } from './github-access.ts';

const LOOK = { color: '5319e7', description: 'the-loop may start a coding agent on this' };

export async function createLabels({ createLabelIn, label, apiUrl, token }: Answers): Promise<void> {
  if (!token) return;
  const github = connectGitHub(apiUrl, token.value);
  for (const repository of createLabelIn) {
    try {
      await github.issues.createLabel({ ...ownerAndRepo(repository), name: label, ...LOOK });
      console.log(`created the label "${label}" in ${repository}`);
    } catch (thrown) {
      console.error(
        `note: no label was made in ${repository} (${failureText(thrown)}); ${labelFix(repository, label)}`,
      );
      process.exitCode = 1;
    }
  }
}
