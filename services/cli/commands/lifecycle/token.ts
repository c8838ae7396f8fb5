import type { Command } from 'commander';
import { z } from 'zod';
import { readAdminToken, tokenOfEnvironment } from '../../../../libs/runtime/admin-token.ts';
import { connectApi, findInstallation } from '../../api-client.ts';
import { CliError } from '../../cli-error.ts';

// Both print the token alone on stdout, for `$(the-loop token show)`.

export async function showToken(command: Command): Promise<void> {
  if (process.env.THE_LOOP_SESSION_TOKEN) throw new CliError(1, "the admin token is not shown in an agent's session");
  const token = readAdminToken(await findInstallation(command), process.env);
  if (!token)
    throw new CliError(
      1,
      'there is no admin token here. `the-loop start` generates one, unless THE_LOOP_ADMIN_TOKEN is set where it runs.',
    );
  console.log(token);
  if (tokenOfEnvironment(process.env)) console.error('This token comes from THE_LOOP_ADMIN_TOKEN.');
}

export async function rotateToken(command: Command): Promise<void> {
  const { token } = await connectApi(command).post('/token/rotate', {}, z.object({ token: z.string() }));
  console.log(token);
  console.error('The old token no longer works, and every browser is signed out.');
  if (tokenOfEnvironment(process.env))
    console.error('THE_LOOP_ADMIN_TOKEN still holds the old one: change or unset it.');
}
