import { hashToken } from '../../../libs/runtime/handshake.ts';
import { knownSecrets } from '../../../libs/runtime/known-secrets.ts';
import { maskSecrets, secretsIn } from '../../../libs/text/mask-secrets.ts';
import type { Whose } from './confine.ts';

/** Under compose only the runner knows the secrets that agents are given. Of a session's token it has only the hash. */
export function maskFor({ runner, settings }: Whose, tokenHash?: string): (text: string) => string {
  let known: (string | undefined)[] | undefined;
  return (text) => {
    const environments = [runner.environment.inherited, ...Object.values(settings.harnesses).map(({ env }) => env)];
    known ??= [...knownSecrets(runner), ...environments.flatMap((env) => secretsIn(env))];
    const own = text.match(/[\da-f]{64}/g)?.filter((candidate) => hashToken(candidate) === tokenHash) ?? [];
    return maskSecrets(text, [...known, ...own]);
  };
}

/** Longer than any secret but a private key, which is masked from its first line on. */
export const SECRET_ROOM = 2000;

/** The first `length` characters. The cut comes after the masking, or half a secret could stay. */
export function maskedStart(text: string, length: number, mask: (text: string) => string): string {
  if (text.length <= length) return mask(text);
  const masked = mask(text.slice(0, length + SECRET_ROOM));
  const end = text.length < length + SECRET_ROOM ? length : Math.min(length, masked.length - SECRET_ROOM);
  return masked.length <= end ? masked : `${masked.slice(0, Math.max(end, 0))}…`;
}
