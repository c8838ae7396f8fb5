import { createInterface } from 'node:readline';
import type { Command } from 'commander';
import { TOOL_SERVER } from '../../../../libs/agents/tools.ts';
import { VERSION } from '../../../../libs/runtime/version.ts';
import { errorText } from '../../../../libs/text/error-text.ts';
import { inputFor, TOOLS } from './tools.ts';

// An agent waits for this list of tools before its first request to the model, at each start and each wake. The
// protocol's own library takes three times as long to load as Node takes to start, and these four methods are all we use.

/** Newest first. They do not differ in what is used here. */
const PROTOCOL_VERSIONS = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'];
const ERRORS = { unreadable: -32700, noRequest: -32600, noMethod: -32601, badParameters: -32602 };

type Fields = Record<string, unknown>;
type Answer = { result: object } | { error: { code: number; message: string } };

/** An agent's verbs as tools, until its standard input ends. What a verb throws is the tool's error. */
export function serveTools(command: Command): void {
  createInterface({ input: process.stdin }).on('line', async (line) => {
    const reply = line.trim() && (await replyTo(line, command));
    if (reply) process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...reply })}\n`);
  });
}

async function replyTo(line: string, command: Command): Promise<(Answer & { id: unknown }) | undefined> {
  let message: Fields;
  try {
    message = Object(JSON.parse(line));
  } catch {
    return { id: null, error: { code: ERRORS.unreadable, message: 'the line is not JSON' } };
  }
  const { id, method, params } = message;
  if (typeof method !== 'string')
    return { id: id ?? null, error: { code: ERRORS.noRequest, message: 'a request needs a method' } };
  // Without an id it is a notification.
  return id === undefined ? undefined : { id, ...(await answer(method, Object(params), command)) };
}

async function answer(method: string, params: Fields, command: Command): Promise<Answer> {
  switch (method) {
    case 'initialize': {
      const protocolVersion = PROTOCOL_VERSIONS.find((each) => each === params.protocolVersion) ?? PROTOCOL_VERSIONS[0];
      const serverInfo = { name: TOOL_SERVER, version: VERSION };
      return { result: { protocolVersion, capabilities: { tools: {} }, serverInfo } };
    }
    case 'ping':
      return { result: {} };
    case 'tools/list':
      return { result: { tools: TOOLS.map(({ call, ...listed }) => listed) } };
    case 'tools/call':
      return callTool(params, command);
    default:
      return { error: { code: ERRORS.noMethod, message: `there is no method ${method}` } };
  }
}

async function callTool({ name, arguments: given }: Fields, command: Command): Promise<Answer> {
  const tool = TOOLS.find((each) => each.name === name);
  if (!tool) return { error: { code: ERRORS.badParameters, message: `there is no tool ${JSON.stringify(name)}` } };
  try {
    const input = inputFor(tool, given);
    const [verbs, { connectApi }] = await Promise.all([import('./verbs.ts'), import('../../api-client.ts')]);
    return { result: { content: [{ type: 'text', text: await tool.call(verbs, connectApi(command), input) }] } };
  } catch (error) {
    return { result: { content: [{ type: 'text', text: errorText(error) }], isError: true } };
  }
}
