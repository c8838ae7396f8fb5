import { z } from 'zod';
import { type RequestView, requestViewSchema, settleRequestSchema } from '../../../libs/api/approvals.ts';
import { failed, succeeded } from '../../../libs/api/requests.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import { askedText, openRequests } from '../../../libs/domain/request.ts';
import { formatRef } from '../../../libs/platform/refs.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { type Api, ApiError, byRef, isoTime, reads, refQuery, takes } from '../api.ts';
import { askDispatcher, wordRefusal } from '../ask.ts';
import type { Caller } from '../authenticate.ts';
import { findWorkItem } from '../work-items/find.ts';

const interruptSchema = refQuery.extend({ text: z.string().default(''), actor: z.string().default('operator') });

export function viewRequests({ item, session }: WorkItemRecord): RequestView[] {
  return (session?.status === 'closed' ? [] : openRequests(session)).map(({ code, asked, openedAt, posted }) => ({
    ...{ ref: formatRef(item), code, asked, text: askedText(asked) },
    ...{ openedAt: isoTime(openedAt), url: posted?.url ?? null },
  }));
}

/** For operators alone: a session's token settles nothing. */
export function requestRoutes(api: Api, context: ServiceContext): void {
  async function recordsOf(ref: string | undefined, caller: Caller): Promise<Map<string, WorkItemRecord>> {
    if (ref === undefined) return context.store.records.where('open');
    const { itemId, record } = await findWorkItem(context, ref, caller);
    return new Map([[itemId, record]]);
  }

  api.get(
    '/requests',
    reads('List open requests', requestViewSchema.array(), refQuery.partial()),
    async ({ query, caller }) => [...(await recordsOf(query.ref, caller)).values()].flatMap(viewRequests).sort(byRef),
  );

  api.post(
    '/requests/settle',
    takes('Allow, deny or answer a request', settleRequestSchema),
    async ({ body, caller }) => {
      const { code, verb: ruling, words, actor } = body;
      const records = [...(await recordsOf(body.ref, caller))];
      const open = records.filter(([, record]) => viewRequests(record).some((each) => each.code === code));
      if (open.length > 1)
        throw new ApiError(409, 'several work items have a request with that code; name one with --work-item');
      const [itemId, record] =
        open[0] ??
        records.find(([, { session }]) => session?.approvals?.settled.some((each) => each.code === code)) ??
        [];
      if (!itemId || !record) return failed('no open request has that code; `the-loop requests` lists them');
      const { effect, reason, subject } = await askDispatcher(context, itemId, {
        action: { verb: 'settle', code, ruling, words },
        actor,
      });
      const ref = formatRef(record.item);
      return effect === 'rejected' ? wordRefusal(ref, reason) : succeeded(`${ref}: request ${code} was ${subject}`);
    },
  );

  api.post(
    '/sessions/interrupt',
    takes('Stop the running turn, and send a message', interruptSchema),
    async ({ body, caller }) => {
      const { itemId, ref } = await findWorkItem(context, body.ref, caller);
      const { effect, reason } = await askDispatcher(context, itemId, {
        action: { verb: 'interrupt', text: body.text },
        actor: body.actor,
      });
      return effect === 'rejected'
        ? wordRefusal(ref, reason)
        : succeeded(`${ref}: its runner is told to stop the turn`);
    },
  );
}
