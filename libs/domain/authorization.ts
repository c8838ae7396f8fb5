import type { Actor } from './work-item.ts';

/** `authorizedUsers` holds lower-case logins and `id:<number>` entries. Deleted accounts appear as `ghost`. */
export function isAuthorized(actor: Actor | undefined, authorizedUsers: readonly string[]): actor is Actor {
  if (!actor) return false;
  const login = actor.login.toLowerCase();
  return login !== 'ghost' && (authorizedUsers.includes(login) || authorizedUsers.includes(`id:${actor.id}`));
}
