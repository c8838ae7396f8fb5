import { z } from 'zod';

// Fields that the platforms' objects have in common.

export const idSchema = z.union([z.number(), z.bigint(), z.string().regex(/^\d+$/)]).transform(String);

export const timeSchema = z
  .string()
  .transform((text) => Date.parse(text))
  .pipe(z.number());

export const textSchema = z
  .string()
  .nullish()
  .transform((text) => text ?? '');

/** An owner or a repository. These go into paths. */
export const nameSchema = z.string().regex(/^(?!\.\.?$)[\w.-]{1,100}$/);

/** These go into our own words. */
export const loginSchema = z.string().regex(/^[\w.[\] -]{1,100}$/);
