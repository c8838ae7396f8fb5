import { z } from 'zod';

const expected = 'must be one GitHub login, or id:<number> with no space after the colon. On Gitea: gitea:<login>.';

export const authorizedUsersSchema = z.array(
  z
    .union([z.string(), z.number()], expected)
    .transform((entry) => String(entry).trim().replace(/^@/, '').toLowerCase())
    .refine((entry) => /^((gitea:)?id:[1-9]\d*|gitea:\w[\w.-]*|[a-z0-9][a-z0-9_-]*(\[bot\])?)$/.test(entry), expected),
);
