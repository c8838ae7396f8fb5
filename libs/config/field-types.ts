import { z } from 'zod';

// Node fires a longer timer at once.
const longestTimerSeconds = 2_147_483;

export const seconds = z.number().min(0);
export const positive = z.number().positive();
export const delaySeconds = seconds.max(longestTimerSeconds);
export const periodSeconds = positive.max(longestTimerSeconds);
export const count = z.number().int().min(1);
export const port = z.number().int().min(0).max(65_535);
export const nonEmptyText = z.string().trim().min(1);

/** A no-break space copied from a web page looks right, but would never match the label on a ticket. */
export const labelName = z.string().overwrite((name) => name.replace(/[\u00a0\u202f]/g, ' ').trim());

export const hostName = z
  .string()
  .trim()
  .regex(
    /^([\w.-]+|[\da-fA-F.]*:[\da-fA-F.]*:[\da-fA-F:.]*(%\w+)?)$/,
    'must be a host name or address, with no scheme or port.',
  );

/** Empty stands for unset. */
export const httpUrl = z
  .string()
  .trim()
  .refine((url) => !url || (/^https?:\/\//.test(url) && URL.canParse(url)), 'must be an http:// or https:// URL.');

export const variableName = z
  .string()
  .regex(/^[A-Za-z_]\w*$/, 'must be the name of an environment variable, with no $ and not its value.');

export const filePath = z
  .string()
  .refine((path) => !/^(~[^/]|\$[{A-Za-z_])/.test(path), 'cannot start with ~user or a $VARIABLE; only ~/ is expanded.')
  .refine((path) => !path.includes('\0'), 'holds a NUL character. Inside double quotes, write a backslash twice.');

export const program = filePath.min(1);

/** Text that YAML lets people write without quotes, such as `--max-turns, 5`. */
export const scalarText = z
  .union([z.string(), z.number(), z.boolean()], 'must be text. Put it in quotes if it holds ": " or starts with {.')
  .transform(String);

export const argumentList = z.array(scalarText);

/** A section that may be left out, as each of its keys may. */
export function section<Shape extends z.ZodRawShape>(
  description: string,
  shape: Shape,
): z.ZodPrefault<z.ZodObject<Shape, z.core.$strict>> {
  return z
    .strictObject(shape)
    .prefault({} as never)
    .describe(description);
}

/** Lets a rule about several keys run as soon as those keys are valid, so that one load reports every problem. */
export function whenValid(...keys: string[]): (payload: z.core.ParsePayload) => boolean {
  return ({ issues }) => issues.every(({ path }) => path?.[0] !== undefined && !keys.includes(String(path[0])));
}

/** Git's rules for a name, and nothing that it would read as an option. */
export function isBranchName(name: string | undefined): name is string {
  return !!name && !/^-|^(HEAD|@)$|@\{|\.\.|[\p{Cc} ~^:?*[\\]|(^|\/)[./]|\.lock(\/|$)|[./]$/u.test(name);
}
