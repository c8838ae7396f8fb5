import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { LABEL } from '../support/stack.ts';
import { createLargeOrigin } from './large-origin.ts';
import { bareClaude, commentToModel, compareWithBare, hooksAndTools, startClaudeStack } from './real-claude.ts';

/** From `the-loop start` to the model, in a large repository that both sides have cloned before. */
export async function compareStarts() {
  const stack = await startClaudeStack();
  const bare = bareClaude(stack);
  try {
    const [origin, clone] = [createLargeOrigin(stack.dir), join(stack.dir, 'clone')];
    const repo = stack.github.createRepo('acme/large', { cloneUrl: origin });
    execFileSync('git', ['clone', '--quiet', '--no-checkout', origin, clone]);

    async function ours() {
      const issue = repo.openIssue({ labels: [LABEL] });
      const took = await commentToModel(stack, issue, 'the-loop start');
      await stack.settled(issue);
      await stack.killSession(issue);
      return took;
    }
    let worktrees = 0;
    const byHand = (flags: string) => () => {
      const name = `clone-${++worktrees}`;
      bare.trust(clone, join(stack.dir, name));
      const worktree = `git worktree add --quiet -b ${name} ../${name}; cd ../${name}`;
      return bare.toModel(
        clone,
        `${worktree}; exec claude ${flags} --permission-mode default 'Something needs doing.'`,
      );
    };
    await ours();
    await byHand('')();
    const measure = '`the-loop start` to the first model request, 20,000 files, p50';
    await compareWithBare(measure, { rounds: 7, most: 1.1 }, ours, byHand(''), byHand(hooksAndTools(stack)));
  } finally {
    await Promise.all([bare.close(), stack.close()]);
  }
}
