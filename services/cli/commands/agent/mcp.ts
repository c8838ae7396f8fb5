import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import type { Command } from 'commander';
import { z } from 'zod';
import { TOOL_SERVER } from '../../../../libs/agents/tools.ts';
import { VERSION } from '../../../../libs/runtime/version.ts';
import { connectApi } from '../../api-client.ts';
import { ask, comment, openPull } from './verbs.ts';

const commentSchema = z.object({
  body: z.string().describe('Markdown.'),
  replyTo: z
    .string()
    .optional()
    .describe("The id in a message's header, or a comment's address. A review comment is answered in its thread."),
});

const pullSchema = z.object({
  title: z.string(),
  body: z
    .string()
    .describe("Markdown, following the repository's pull request template. The line that closes the issue is added."),
  draft: z.boolean().optional().describe('True for a draft. False marks a draft as ready.'),
});

async function said(text: Promise<string>): Promise<{ content: { type: 'text'; text: string }[] }> {
  return { content: [{ type: 'text', text: await text }] };
}

/** An agent's verbs as tools, until its standard input ends. What a verb throws is the tool's error. */
export function serveTools(command: Command): void {
  const api = connectApi(command);
  serveStdio(() => {
    const server = new McpServer({ name: TOOL_SERVER, version: VERSION });
    server.registerTool(
      'comment',
      {
        description: 'Post a comment. Without replyTo it goes where you were last asked something.',
        inputSchema: commentSchema,
      },
      (input) => said(comment(api, { ...input, whereAsked: true })),
    );
    server.registerTool(
      'ask',
      {
        description: 'Ask a question on the ticket. Then end your turn: the answer arrives as a message.',
        inputSchema: z.object({ question: z.string() }),
      },
      (input) => said(ask(api, input)),
    );
    server.registerTool(
      'open_pr',
      {
        description:
          'Push your commits, and open the pull request for this work or update it. Test and commit first. Safe to repeat.',
        inputSchema: pullSchema,
      },
      (input) => said(openPull(api, input)),
    );
    return server;
  });
}
