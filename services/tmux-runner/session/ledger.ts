import { putAnswer } from '../../../libs/queue/ask.ts';
import type { StoredEntry } from '../../../libs/queue/lane.ts';
import { addToHistory, clearHistory } from '../../../libs/store/sessions.ts';
import type { Transaction, Version } from '../../../libs/store/transaction.ts';
import { removeRun } from '../gateway/runs.ts';
import type { Write } from '../lifecycle/step.ts';
import type { Pass } from '../runner.ts';
import { removeHome } from './confine.ts';

/** Gathers the writes of a pass, and commits them with its state unless another worker has got there first. */
export class Ledger {
  #transaction: Transaction;
  #saved: string;

  constructor(
    private readonly pass: Pass,
    private entries: readonly StoredEntry[],
    private version: Version | undefined,
    private readonly slotVersion: Version | undefined,
  ) {
    this.#transaction = pass.runner.store.transaction();
    this.#saved = JSON.stringify(pass.state);
  }

  add(write: Write): unknown {
    const { runner, itemId, driver, tidyUps } = this.pass;
    const { store, lanes, environment } = runner;
    const transaction = this.#transaction;
    switch (write.kind) {
      case 'log':
        return runner.audit.within(transaction, write.event);
      case 'report':
        return lanes.inbox.append(transaction, itemId, write.event);
      case 'reply':
        return putAnswer(transaction, write.requestId, write.report);
      case 'remember':
        return addToHistory(transaction, itemId, write.entries);
      case 'forget-history':
        return clearHistory(transaction, itemId);
      case 'remove-home':
        return tidyUps.push(() => removeHome(runner, itemId));
      case 'put-slot':
        if (write.slot.status === 'wanted') store.slots.expect(transaction, write.id, this.slotVersion);
        return store.slots.put(transaction, write.id, write.slot);
      case 'remove-slot':
        return store.slots.remove(transaction, write.id);
      case 'wake':
        return lanes.outbox(write.runner).nudge(transaction, write.key);
      case 'grant-token':
        return store.tokens.put(transaction, write.tokenHash, itemId);
      case 'release-run': {
        const { tokenHash, epoch } = write.agent;
        if (tokenHash) store.tokens.remove(transaction, tokenHash);
        return tidyUps.push(() => removeRun(runner, epoch));
      }
      case 'remove-mail':
        return tidyUps.push(async () =>
          driver?.mailbox?.(environment.runFolder(write.agent.epoch), write.batch.id).remove(),
        );
    }
  }

  async commit(): Promise<'committed' | 'conflict'> {
    const { runner, itemId, state, waiting } = this.pass;
    const [transaction, text] = [this.#transaction, JSON.stringify(state)];
    const taken = this.entries.length - waiting.length;
    if (transaction.isEmpty && taken === 0 && text === this.#saved) return 'committed';
    const outbox = runner.lanes.outbox(runner.name);
    // A state can come back to an earlier value while the outbox moves on, and a batch is the outbox's first entries.
    if (this.entries[0]) outbox.expectHead(transaction, itemId, this.entries[0]);
    if (taken > 0) outbox.discard(transaction, itemId, taken);
    runner.store.sessions.expect(transaction, itemId, this.version);
    this.version = runner.store.sessions.put(transaction, itemId, state);
    this.entries = this.entries.slice(taken);
    this.#saved = text;
    this.#transaction = runner.store.transaction();
    return transaction.commit();
  }
}
