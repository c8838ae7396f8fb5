import type { FastifyInstance } from 'fastify';
import type { ServiceContext } from '../../../libs/service/service.ts';

export async function registerPages(_app: FastifyInstance, _context: ServiceContext): Promise<void> {}
