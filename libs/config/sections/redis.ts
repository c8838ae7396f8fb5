import { z } from 'zod';

export const redisUrl = z
  .string()
  .trim()
  .refine(
    (url) => url === '' || (/^(rediss?|unix):\/\/./.test(url) && URL.canParse(url)),
    'must be a redis://, rediss:// or unix:// URL, with any symbols in its password percent-encoded.',
  )
  .transform((url) => url || undefined);

export const redisSchema = z.strictObject({
  url: redisUrl
    .optional()
    .describe(
      'A `redis://`, `rediss://` or `unix://` URL. Unset: `start` runs a private Redis under `state.root`. `THE_LOOP_REDIS_URL` overrides it.',
    ),
});
