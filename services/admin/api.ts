import type {
  FastifyBaseLogger,
  FastifyInstance,
  FastifySchema,
  RawReplyDefaultExpression,
  RawRequestDefaultExpression,
  RawServerDefault,
} from 'fastify';
import type { ZodTypeProvider } from 'fastify-type-provider-zod';
import type { z } from 'zod';
import { actionOutcomeSchema } from '../../libs/api/action-outcome.ts';

/** The app under `/api/v1`, with requests and answers typed by their zod schemas. */
export type Api = FastifyInstance<
  RawServerDefault,
  RawRequestDefaultExpression,
  RawReplyDefaultExpression,
  FastifyBaseLogger,
  ZodTypeProvider
>;

export class ApiError extends Error {
  readonly statusCode: number;

  constructor(statusCode: number, detail: string) {
    super(detail);
    this.statusCode = statusCode;
  }
}

export function action<Body extends z.ZodType>(summary: string, body: Body): FastifySchema & { body: Body } {
  return { summary, body, response: { 200: actionOutcomeSchema } };
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

const { compare } = new Intl.Collator('en', { numeric: true });

export function byRef(a: { ref: string }, b: { ref: string }): number {
  return compare(a.ref, b.ref);
}
