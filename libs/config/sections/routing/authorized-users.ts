import { z } from 'zod';

const expected = 'must be one GitHub login, or id:<number> with no space after the colon.';

export const authorizedUsersSchema = z.array(
  z
    .union([z.string(), z.number()], expected)
    .transform((entry) => String(entry).trim().replace(/^@/, '').toLowerCase())
    .refine((entry) => /^(id:[1-9]\d*|[a-z0-9][a-z0-9_-]*(\[bot\])?)$/.test(entry), expected),
);
