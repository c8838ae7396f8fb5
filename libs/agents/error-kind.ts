import { z } from 'zod';

/** An agent's word for an error, such as `authentication_failed`. It is posted, so no free text passes. */
export const errorKindSchema = z
  .string()
  .regex(/^[a-z\d_]{1,60}$/)
  .catch('unknown');
