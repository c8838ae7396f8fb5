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
