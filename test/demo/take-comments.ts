import type { Interface } from 'node:readline';
import { teach } from '../support/agent/hooked-harness.ts';
import type { Stack } from '../support/stack.ts';
import { heading, quote, say } from './narrate.ts';

/** Posts each typed line as a comment and shows what comes back, until `interrupted` rejects. */
export async function takeComments(
  stack: Stack,
  repo: Stack['repo'],
  terminal: Interface,
  interrupted: Promise<never>,
) {
  teach(stack.logDir, 'Comment by maintainer, written', { say: 'Scripted answer: I got your comment.' });
  const issue = await Promise.race([interrupted, stack.startIssue({ title: 'Receipts lack a date' }, repo)]);
  const { attachCommand } = await stack.session(issue.ref);
  heading('Your turn');
  say('Watch the agent from another terminal (Ctrl-b d leaves):');
  say(`  ${attachCommand}`);
  say(`Type a line to comment on #${issue.number}. Try "the-loop pause", a comment, then "the-loop resume".`);
  say('Ctrl-C stops everything and removes its files.\n');

  let shown = issue.posted().length;
  const watcher = setInterval(() => {
    for (const { body } of issue.posted().slice(shown)) {
      shown++;
      process.stdout.write('\r\x1b[K');
      quote('posted on the issue', body);
      terminal.prompt(true);
    }
  }, 100);
  terminal.on('line', async (line) => {
    const sent = line.trim() ? await issue.comment(line) : undefined;
    if (sent && (sent.status < 200 || sent.status >= 300)) say(`The webhook was not accepted (status ${sent.status}).`);
    terminal.prompt(true);
  });
  terminal.setPrompt('comment> ');
  terminal.prompt();
  await interrupted.finally(() => clearInterval(watcher));
}
