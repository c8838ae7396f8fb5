import { randomUUID } from 'node:crypto';
import { keys } from '../../../libs/store/keys.ts';
import type { Store } from '../../../libs/store/store.ts';
import type { Transaction } from '../../../libs/store/transaction.ts';

/** A killed poller's turn passes to another after this long. */
const LEASE_MS = 6000;

export interface Lease {
  /** Commits only while the lease is ours, so a poller that froze moves no cursor back. */
  transaction(): Transaction;
}

/** Runs `work` unless another process is polling. */
export async function withLease<Result>(
  store: Store,
  work: (lease: Lease) => Promise<Result>,
): Promise<Result | 'taken'> {
  const holder = randomUUID();
  const heldBy = (who: string | undefined): Transaction =>
    store.transaction().guard('HGET', keys.pollLease, 'holder', who);
  const extend = (transaction: Transaction): Promise<string> =>
    transaction.add('PEXPIRE', keys.pollLease, LEASE_MS).commit();
  if ((await extend(heldBy(undefined).add('HSET', keys.pollLease, 'holder', holder))) === 'conflict') return 'taken';
  const renewal = setInterval(() => void extend(heldBy(holder)).catch(() => {}), LEASE_MS / 6);
  try {
    return await work({ transaction: () => heldBy(holder) });
  } finally {
    clearInterval(renewal);
    await heldBy(holder)
      .add('DEL', keys.pollLease)
      .commit()
      .catch(() => {});
  }
}
