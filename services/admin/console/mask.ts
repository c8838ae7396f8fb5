import type { FastifyInstance } from 'fastify';
import { knownSecrets } from '../../../libs/runtime/known-secrets.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { maskSecrets } from '../../../libs/text/mask-secrets.ts';

/** Not ids or refs, which the page sends back. */
const FREE_TEXT = new Set(['title', 'text', 'excerpt', 'detail', 'lastError', 'question', 'summary']);

/** A screen is seen by more people than its operator. What a runner reads for it is masked there as well. */
export function maskForBrowsers(app: FastifyInstance, context: ServiceContext): void {
  app.addHook('preSerialization', async ({ headers, caller }, _reply, answer) => {
    if (headers.authorization || !caller) return answer;
    const secrets = knownSecrets(context);
    function masked(value: unknown, name: string): unknown {
      if (typeof value === 'string') return FREE_TEXT.has(name) ? maskSecrets(value, secrets) : value;
      if (Array.isArray(value)) return value.map((each) => masked(each, name));
      if (typeof value !== 'object' || value === null) return value;
      return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, masked(each, key)]));
    }
    return masked(answer, '');
  });
}
