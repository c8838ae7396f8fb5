import { z } from 'zod';
import { actionOutcomeSchema } from '../../../libs/api/action-outcome.ts';
import { deliveryViewSchema } from '../../../libs/api/delivery-view.ts';
import { deliveriesRequestSchema } from '../../../libs/api/requests.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { actOnDeliveries, DELIVERY_VERBS } from '../act-on-delivery.ts';
import { deliveriesOf, listDeliveries } from '../list-deliveries.ts';
import { sessionOf } from '../session-of.ts';
import type { Api } from './api.ts';

const SUMMARIES = {
  retry: 'Send given-up messages again, labelled late',
  release: 'Let waiting messages past a pause or a backoff',
  drop: 'Discard waiting or given-up messages',
};

export function deliveryRoutes(api: Api, context: ServiceContext): void {
  api.get(
    '/deliveries',
    {
      schema: {
        summary: 'List waiting and given-up messages',
        querystring: z.object({ ref: z.string().optional() }),
        response: { 200: z.array(deliveryViewSchema) },
      },
    },
    async ({ query: { ref } }) => {
      if (ref === undefined) return listDeliveries(context);
      const facts = await sessionOf(context, ref);
      return facts ? deliveriesOf(facts) : [];
    },
  );

  for (const verb of DELIVERY_VERBS) {
    api.post(
      `/deliveries/${verb}`,
      { schema: { summary: SUMMARIES[verb], body: deliveriesRequestSchema, response: { 200: actionOutcomeSchema } } },
      ({ body }) => actOnDeliveries(context, verb, body),
    );
  }
}
