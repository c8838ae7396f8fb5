import { z } from 'zod';

const roles = z
  .array(z.enum(['product-manager', 'architect', 'designer', 'engineer', 'qa', 'reviewer', 'approver']))
  .default([]);

export const notificationsSchema = z.strictObject({
  enabled: z.boolean().default(true).describe('Notify the roles under `events`.'),
  events: z
    .strictObject({
      'work-item-spawned': roles.describe('Roles to tell when a session starts.'),
      'dispatch-failed': roles.describe('Roles to tell when a delivery is given up.'),
      'session-died': roles.describe('Roles to tell when a session dies.'),
      'event-dropped-unauthorized': roles.describe('Roles to tell when an unauthorized person is ignored.'),
    })
    .prefault({})
    .describe('Roles to tell, by event.'),
});
