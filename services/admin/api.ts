import type { IncomingMessage, Server, ServerResponse } from 'node:http';
import type { FastifyBaseLogger, FastifyInstance } from 'fastify';
import type { ZodTypeProvider } from 'fastify-type-provider-zod';
import { z } from 'zod';
import { actionOutcomeSchema } from '../../libs/api/requests.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import type { Listing } from '../../libs/store/listing.ts';

/** The app under `/api/v1`, with requests and answers typed by their zod schemas. */
export type Api = FastifyInstance<Server, IncomingMessage, ServerResponse, FastifyBaseLogger, ZodTypeProvider>;

export interface AdminContext extends ServiceContext {
  listing: { current(): Promise<Listing> };
}

export class ApiError extends Error {
  constructor(
    readonly statusCode: number,
    detail: string,
  ) {
    super(detail);
  }
}

type Described<Input, Answer> = { schema: Input & { summary: string; response: { 200: Answer } } };

/** The options of a GET route. */
export function reads<Answer extends z.ZodType, Query extends z.ZodType = z.ZodObject>(
  summary: string,
  answer: Answer,
  query?: Query,
): Described<{ querystring: Query }, Answer> {
  return { schema: { summary, querystring: query ?? (z.object({}) as never), response: { 200: answer } } };
}

/** The options of a POST route. */
export function takes<Body extends z.ZodType, Answer extends z.ZodType = typeof actionOutcomeSchema>(
  summary: string,
  body: Body,
  answer?: Answer,
): Described<{ body: Body }, Answer> {
  return { schema: { summary, body, response: { 200: answer ?? (actionOutcomeSchema as never) } } };
}

/** Lets a session's token call the route too. */
export function forAgents<Options>(options: Options): Options & { config: { openTo: 'agents' } } {
  return { ...options, config: { openTo: 'agents' } };
}

export const refQuery = z.object({ ref: z.string() });

export { counted } from '../../libs/text/figures.ts';

export function isoTime(at: number): string {
  return new Date(at).toISOString();
}

const { compare } = new Intl.Collator('en', { numeric: true });

export function byRef(a: { ref: string }, b: { ref: string }): number {
  return compare(a.ref, b.ref);
}
