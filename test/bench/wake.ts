import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { createOrigin } from '../support/git.ts';
import { LABEL } from '../support/stack.ts';
import { bareClaude, commentToModel, compareWithBare, hooksAndTools, startClaudeStack } from './real-claude.ts';

/** From a comment for a hibernated agent to the model. Each conversation grows by a turn each round. */
export async function compareWakes() {
  const stack = await startClaudeStack({ hibernateAfterSeconds: 0.5 });
  const bare = bareClaude(stack);
  try {
    const [origin, clone] = [await createOrigin(stack.dir), join(stack.dir, 'clone')];
    const issue = stack.github.createRepo('acme/site', { cloneUrl: origin }).openIssue({ labels: [LABEL] });
    execFileSync('git', ['clone', '--quiet', origin, clone]);
    bare.trust(clone);

    async function ours(text: string) {
      const took = await commentToModel(stack, issue, text);
      await stack.sessionIs(issue, 'hibernated', ({ state, queued }) => state === 'hibernated' && queued === 0);
      return took;
    }
    async function byHand(flags: string) {
      const conversation = randomUUID();
      const say = (flag: string, text: string) =>
        bare.toModel(clone, `exec claude ${flag} ${conversation} ${flags} --permission-mode default '${text}'`);
      await say('--session-id', 'Something needs doing.');
      return (round: number) => say('--resume', `One more thing (${round}).`);
    }
    await ours('the-loop start');
    await compareWithBare(
      'A comment for a hibernated agent to the first model request, p50',
      { rounds: 11, most: 1.15 },
      (round) => ours(`One more thing (${round}).`),
      await byHand(''),
      await byHand(hooksAndTools(stack)),
    );
    if (!stack.model.requests.slice(-3).every(({ history }) => history.includes('One more thing (1).')))
      throw new Error('a conversation was not resumed');
  } finally {
    await Promise.all([bare.close(), stack.close()]);
  }
}
