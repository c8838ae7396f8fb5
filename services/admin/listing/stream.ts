import { setTimeout as sleep } from 'node:timers/promises';
import type { StreamEvents } from '../../../libs/api/console.ts';
import type { AdminContext, Api } from '../api.ts';
import { authenticate } from '../authenticate.ts';

const LOOK_MS = 500;
const BEAT_MS = 2000;
const SUMMARY = 'Server-sent events: `change` names the work items that changed, and `beat` comes every two seconds';

export function streamRoutes(api: Api, context: AdminContext): void {
  api.get('/stream', { schema: { summary: SUMMARY }, exposeHeadRoute: false }, async (request, reply) => {
    const { raw } = reply.hijack();
    // The last header keeps nginx from holding events back.
    raw.writeHead(200, { 'content-type': 'text/event-stream', 'cache-control': 'no-store', 'x-accel-buffering': 'no' });
    function send<Name extends keyof StreamEvents>(name: Name, data: StreamEvents[Name]): void {
      raw.write(`event: ${name}\ndata: ${JSON.stringify(data)}\n\n`);
    }

    let told: number | undefined;
    async function tellChanges(): Promise<void> {
      const listing = await context.listing.current();
      const revision = Number((await listing.state.get('revision')) ?? 0);
      // It goes back when Redis is restored or emptied.
      if (told !== undefined && revision !== told)
        send('change', revision > told ? await listing.changesAfter(told) : { refs: [], isPartial: true });
      told = revision;
    }

    for (let beatAt = 0; !raw.destroyed; await sleep(LOOK_MS, undefined, { ref: false })) {
      if (raw.writableNeedDrain) continue;
      const problem = await tellChanges().then(
        () => null,
        () => 'Redis is away',
      );
      if (Date.now() - beatAt < BEAT_MS) continue;
      // A stream ends with its sign-in or its token.
      if (await authenticate(context, request).then(() => false, Boolean)) break;
      send('beat', { problem });
      beatAt = Date.now();
    }
    raw.end();
  });
}
