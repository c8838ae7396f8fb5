import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readBody } from 'node:stream/consumers';
import { messagesApi, responsesApi, type Step } from './model-apis.ts';

export interface ModelRequest {
  /** When it had arrived, in milliseconds since 1970. */
  at: number;
  model: string;
  /** Everything that the model was sent as conversation, as JSON. */
  history: string;
  /** The part of it since the model last spoke. */
  news: string;
}

/**
 * Stands in for both model APIs on loopback. Words in the newest prompt script the answer:
 * `MOCK-RUN[command]` calls the shell tool, `MOCK-APPROVE[command]` does so in a way that needs approval,
 * and `MOCK-ASK` opens a multiple-choice question (Claude Code only). `script` gives a word for several steps. Anything else is answered `answer`.
 */
export async function startMockModel() {
  const scripts: Step[][] = [];
  /** By a tool call's id: what follows its result. */
  const remaining = new Map<string, Step[]>();
  const model = {
    url: '',
    /** Requests of the main conversation that were answered. */
    requests: [] as ModelRequest[],
    /** The sum of what their answers reported. */
    usage: { inputTokens: 0, outputTokens: 0, cacheReadTokens: 0, cacheWriteTokens: 0 },
    answer: 'mock answer',
    /** The only one that it takes. */
    key: 'made-up-key',
    /** While true, every request is refused as over the usage limit. */
    limited: false,
    /** While true, every request is refused as unauthenticated. */
    signedOut: false,
    /** How often `text` has been new to the model. */
    timesTold: (text: string) => model.requests.reduce((sum, { news }) => sum + news.split(text).length - 1, 0),
    /** The word that makes it take these steps, whatever each result is. */
    script: (...steps: Step[]) => `MOCK-SCRIPT-${scripts.push(steps) - 1}`,
    close: () => server.close().closeAllConnections(),
  };

  const server = createServer(async (request, response) => {
    const body = await readBody(request).catch(() => '');
    const at = performance.timeOrigin + performance.now();
    const api = { '/v1/messages': messagesApi, '/v1/responses': responsesApi }[request.url?.split('?')[0] ?? ''];
    if (!api || request.method !== 'POST' || !body) return response.writeHead(404).end('{}');
    if (model.limited) {
      response.writeHead(429, { 'content-type': 'application/json', 'x-should-retry': 'false' });
      return response.end(JSON.stringify(api.limitError));
    }
    const { authorization, 'x-api-key': key = authorization?.replace('Bearer ', '') } = request.headers;
    if (model.signedOut || key !== model.key) {
      response.writeHead(401, { 'content-type': 'application/json', 'x-should-retry': 'false' });
      return response.end(JSON.stringify({ error: { type: 'authentication_error', message: 'the key has expired' } }));
    }
    const { history, news, prompt, isMain, tools, answered } = api.read(JSON.parse(body));
    if (isMain)
      model.requests.push({
        at,
        model: JSON.parse(body).model,
        history: JSON.stringify(history),
        news: JSON.stringify(news),
      });
    const [, word, command = '', script] = /MOCK-(?:(RUN|APPROVE|ASK)(?:\[(.*?)\])?|SCRIPT-(\d+))/.exec(prompt) ?? [];
    const written = word ? [{ [word.toLowerCase()]: command || true }] : scripts[script];
    const isResumed = prompt.includes('[the-loop]');
    const [step = {}, ...rest] = (isMain && (written ?? (!isResumed && remaining.get(answered)))) || [];
    const callId = `toolu_${randomUUID().replaceAll('-', '')}`;
    remaining.set(callId, rest);
    const call = Object.keys(step).some((name) => name !== 'say')
      ? api.callOf(step, tools, JSON.stringify(history))
      : undefined;
    for (const [name, count] of Object.entries(isMain ? api.usage : {})) model.usage[name] += count;
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of api.answer({ call, callId, text: step.say ?? model.answer })) {
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    }
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  model.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return model;
}
