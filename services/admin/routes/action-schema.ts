import type { FastifySchema } from 'fastify';
import type { z } from 'zod';
import { actionOutcomeSchema } from '../../../libs/api/action-outcome.ts';

export function action<Body extends z.ZodType>(summary: string, body: Body): FastifySchema & { body: Body } {
  return { summary, body, response: { 200: actionOutcomeSchema } };
}
