import { ensureAdminToken } from '../../libs/runtime/admin-token.ts';
import { listen } from '../../libs/runtime/listen.ts';
import type { RunningService, Service, ServiceContext } from '../../libs/runtime/service.ts';
import { createApp } from './create-app.ts';

export const adminService: Service = {
  name: 'admin',
  async start(context: ServiceContext): Promise<RunningService> {
    ensureAdminToken(context.config(), context.env);
    const app = await createApp(context);
    await listen(app, context.config().service, 'service');
    return { stop: () => app.close() };
  },
};
