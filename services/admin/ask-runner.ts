import { randomUUID } from 'node:crypto';
import { type Inspection, type InspectionResult, inspectionResultSchema } from '../../libs/domain/inspection.ts';
import { awaitAnswer } from '../../libs/queue/ask.ts';
import type { ServiceContext } from '../../libs/runtime/service.ts';
import { ApiError } from './api-error.ts';

const ANSWER_WAIT_MS = 15_000;

export async function askRunner(
  { store, lanes }: ServiceContext,
  runner: string,
  question: Omit<Inspection, 'requestId'>,
): Promise<InspectionResult> {
  const requestId = randomUUID();
  const transaction = store.transaction();
  lanes.inspections(runner).append(transaction, runner, { ...question, requestId });
  await transaction.commit();
  const result = await awaitAnswer(store, requestId, { answer: inspectionResultSchema, waitMs: ANSWER_WAIT_MS });
  if (!result) throw new ApiError(504, `the runner ${runner} has not answered`);
  return result;
}
