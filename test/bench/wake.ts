import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { createOrigin } from '../support/git.ts';
import { LABEL } from '../support/stack.ts';
import { bareClaude, commentToModel, compareWithBare, startClaudeStack } from './real-claude.ts';

/** From a comment for a hibernated agent to the model. Both conversations grow by a turn each round. */
export async function compareWakes() {
  const stack = await startClaudeStack({ hibernateAfterSeconds: 0.5 });
  const bare = bareClaude(stack);
  try {
    const [origin, clone, conversation] = [await createOrigin(stack.dir), join(stack.dir, 'clone'), randomUUID()];
    const issue = stack.github.createRepo('acme/site', { cloneUrl: origin }).openIssue({ labels: [LABEL] });
    execFileSync('git', ['clone', '--quiet', origin, clone]);
    bare.trust(clone);

    async function ours(text: string) {
      const took = await commentToModel(stack, issue, text);
      await stack.sessionIs(issue, 'hibernated', ({ state, queued }) => state === 'hibernated' && queued === 0);
      return took;
    }
    const byHand = (flag: string, text: string) =>
      bare.toModel(clone, `exec claude ${flag} ${conversation} --permission-mode default '${text}'`);
    await ours('the-loop start');
    await byHand('--session-id', 'Something needs doing.');
    await compareWithBare(
      'A comment for a hibernated agent to the first model request, p50',
      { rounds: 11, most: 1.15 },
      (round) => ours(`One more thing (${round}).`),
      (round) => byHand('--resume', `One more thing (${round}).`),
    );
    if (!stack.model.requests.slice(-2).every(({ history }) => history.includes('One more thing (1).')))
      throw new Error('a conversation was not resumed');
  } finally {
    await Promise.all([bare.close(), stack.close()]);
  }
}
