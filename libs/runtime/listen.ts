import type { FastifyInstance } from 'fastify';
import { errorText } from '../text/error-text.ts';

/**
 * Listens, or fails with the config section to change. In a container the config's address is the one that Docker
 * publishes, and `THE_LOOP_LISTEN_HOST` names the one inside.
 */
export async function listen(
  app: Pick<FastifyInstance, 'listen'>,
  { host, port }: { host: string; port: number },
  section: string,
): Promise<void> {
  await app.listen({ host: process.env.THE_LOOP_LISTEN_HOST || host, port }).catch((error: unknown) => {
    throw new Error(
      `cannot listen on ${host}:${port} (${errorText(error)}); change ${section}.host or ${section}.port`,
    );
  });
}
