import { homeOf } from '../../libs/config/home.ts';
import type { Connected } from '../../libs/platform/connect.ts';
import { knownSecrets } from '../../libs/runtime/known-secrets.ts';
import { hidePaths } from '../../libs/text/hide-paths.ts';
import { maskSecrets } from '../../libs/text/mask-secrets.ts';

export type Hide = (text: string) => string;

/**
 * Takes secrets and the host's paths out of what is posted for a work item. A path tells the operator's name and the
 * host's layout, and one in the checkout is of more use as the repository has it.
 */
export async function hiderFor(context: Connected, itemId: string, checkoutAs: string = '.'): Promise<Hide> {
  const { state, routing } = context.config();
  const session = await context.store.sessions.get(itemId).catch(() => undefined);
  const secrets = knownSecrets(context);
  return (text) =>
    hidePaths(maskSecrets(text, secrets), [
      [session?.home.cwd, checkoutAs],
      [homeOf(context.env), '~'],
      [state.root, '…'],
      [routing.workspace.root, '…'],
    ]);
}
