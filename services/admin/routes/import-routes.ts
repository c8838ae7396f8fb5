import type { ServiceContext } from '../../../libs/service/service.ts';
import type { Api } from './api.ts';

export function importRoutes(_api: Api, _context: ServiceContext): void {}
