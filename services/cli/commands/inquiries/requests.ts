import type { Command } from 'commander';
import { requestViewSchema } from '../../../../libs/api/approvals.ts';
import { commandsFor, REQUEST_TITLES } from '../../../../libs/domain/request.ts';
import { spellOut } from '../../../../libs/text/inert.ts';
import { connectApi } from '../../api-client.ts';
import { printJson, printLine } from '../../output/print.ts';

const COMMANDS = { allow: 'the-loop allow', deny: 'the-loop deny', answer: 'the-loop answer' };

export async function showRequests(
  { workItem, format }: { workItem?: string; format: string },
  command: Command,
): Promise<void> {
  const requests = await connectApi(command).get('/requests', { ref: workItem }, requestViewSchema.array());
  if (format === 'json') return printJson(requests);
  if (requests.length === 0) printLine('No request is open.');
  for (const request of requests) {
    const { ref, code, asked, text, openedAt } = request;
    const shown = spellOut(text)
      .split('\n')
      .map((line) => `  | ${line}`);
    const lines = [
      `${ref} asks ${REQUEST_TITLES[asked.kind]} (${code}), since ${openedAt}:`,
      ...shown,
      ...commandsFor(request, COMMANDS),
      '',
    ];
    for (const line of lines) printLine(line);
  }
}
