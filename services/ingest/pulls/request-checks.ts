import type { ChecksRequest } from '../../../libs/domain/lookup.ts';
import { repositoryKey, workItemId } from '../../../libs/domain/work-item.ts';
import type { ServiceContext } from '../../../libs/runtime/service.ts';
import type { Transaction } from '../../../libs/store/transaction.ts';

export function requestChecks({ lanes }: ServiceContext, transaction: Transaction, request: ChecksRequest): void {
  const { repository, pull } = request;
  const key = 'number' in pull ? workItemId({ ...repository, ...pull }) : `${repositoryKey(repository)}@${pull.sha}`;
  lanes.checks.append(transaction, key, request);
}
