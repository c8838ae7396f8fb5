import type { FastifyInstance } from 'fastify';
import { errorText } from './error-text.ts';

/** Listens, or fails with the config section to change. */
export async function listen(
  app: Pick<FastifyInstance, 'listen'>,
  { host, port }: { host: string; port: number },
  section: string,
): Promise<void> {
  await app.listen({ host, port }).catch((error: unknown) => {
    throw new Error(
      `cannot listen on ${host}:${port} (${errorText(error)}); change ${section}.host or ${section}.port`,
    );
  });
}
