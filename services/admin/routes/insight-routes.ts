import { z } from 'zod';
import { attentionSchema } from '../../../libs/api/attention.ts';
import { explanationSchema } from '../../../libs/api/explanation.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import { explain } from '../explain/explain.ts';
import { listAttention } from '../list-attention.ts';
import type { Api } from './api.ts';
import { workItemRoutes } from './work-item-routes.ts';

export function insightRoutes(api: Api, context: ServiceContext): void {
  api.get(
    '/attention',
    { schema: { summary: 'List what needs a person', response: { 200: z.array(attentionSchema) } } },
    () => listAttention(context),
  );

  api.get(
    '/explain',
    {
      schema: {
        summary: 'Tell what happened to a comment or a work item',
        querystring: z.object({ target: z.string().describe("A comment's URL, or a ref.") }),
        response: { 200: explanationSchema },
      },
    },
    ({ query }) => explain(context, query.target),
  );
  workItemRoutes(api, context);
}
