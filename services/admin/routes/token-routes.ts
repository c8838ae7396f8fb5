import { z } from 'zod';
import { auditEvent } from '../../../libs/event-log/audit-event.ts';
import { rotateAdminToken } from '../../../libs/runtime/admin-token.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { ApiError } from '../api-error.ts';
import type { Api } from './api.ts';

export function tokenRoutes(api: Api, { config, env, audit }: ServiceContext): void {
  api.post('/token/rotate', { schema: { response: { 200: z.object({ token: z.string() }) } } }, async (request) => {
    // Otherwise a stolen cookie could be traded for the token, and lock the operator out.
    if (!/^Bearer +\S/i.test(request.headers.authorization ?? ''))
      throw new ApiError(403, 'rotating needs the admin token itself: run `the-loop token rotate`');
    const rotation = rotateAdminToken(config(), env);
    if (rotation.outcome === 'from-environment') {
      throw new ApiError(
        409,
        'the admin token comes from THE_LOOP_ADMIN_TOKEN, so the-loop cannot rotate it. Change that variable and restart the-loop; that signs every browser out too.',
      );
    }
    // The caller must get the new token even if Redis is away.
    await audit.alone(auditEvent('token.rotated', {})).catch(() => {});
    return { token: rotation.token };
  });
}
