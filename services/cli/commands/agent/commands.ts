import { type Command, Option } from 'commander';

/** The verbs of an agent inside its session. */
export function addAgentCommands(program: Command): void {
  program
    .command('comment')
    .description('post a marked comment on the work item')
    .argument('[text]', 'the comment, unless a flag or standard input gives it')
    .option('--work-item <ref>', "the work item; inside a session, that session's")
    .option('--pull-request <number-or-ref>', 'post on this pull request, which is linked to the work item')
    .option('--reply-to <id-or-url>', "post where that message or comment was written, in a review's thread too")
    .option('--body <text>', 'the comment')
    .option('--body-file <path>', 'a file that holds the comment, or - for standard input')
    .action(async (text, options, command) => (await import('./post.ts')).postComment(text, options, command));

  program
    .command('ask')
    .description('post a question on the work item, and mark it as awaiting input')
    .argument('[text]', 'the question, unless a flag or standard input gives it')
    .option('--work-item <ref>', "the work item; inside a session, that session's")
    .option('--question <text>', 'the question')
    .option('--question-file <path>', 'a file that holds the question, or - for standard input')
    .action(async (text, options, command) => (await import('./post.ts')).askQuestion(text, options, command));
  program
    .command('pr')
    .description("push the session's commits, and open its pull request or update it")
    .option('--work-item <ref>', "the work item; inside a session, that session's")
    .requiredOption('--title <text>', 'the title')
    .option('--body <text>', 'the description')
    .option('--body-file <path>', 'a file that holds the description, or - for standard input')
    .addOption(new Option('--draft', 'as a draft').conflicts('ready'))
    .option('--ready', 'mark a draft as ready for review')
    .action(async (options, command) => (await import('./post.ts')).proposePull(options, command));
  program
    .command('mcp')
    .description('serve comment, ask and open_pr as MCP tools on standard input and output')
    .action(async (_, command) => (await import('./mcp.ts')).serveTools(command));
}
