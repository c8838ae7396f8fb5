import { resolveHarness } from '../../../libs/agents/resolve-harness.ts';
import type { Pane } from '../tmux/panes.ts';
import type { Visit } from '../visit.ts';
import { acknowledge, receiptIdOf } from './batch.ts';
import { mailboxOf } from './deliver-by-mail.ts';
import { givesReceipts } from './live-agent.ts';
import { meterUsage } from './meter-usage.ts';
import { readHooks } from './observe.ts';

/** Before an agent is written off: reads its last hooks and usage, and acknowledges the batch in flight, and says so, if there is proof that it arrived. */
export async function acknowledgeIfArrived(visit: Visit, pane: Pane | undefined): Promise<boolean> {
  const { agent, batch } = visit.state;
  const harness = resolveHarness(visit.routing, visit.state.harness, visit.runner.environment.inherited);
  if (!agent || !harness) return false;
  if (harness.hasHooks) await readHooks(visit, agent);
  await meterUsage(visit, harness, agent);
  if (!batch) return false;

  let hasArrived = batch.via === 'paste' && pane?.batch === batch.id && pane.enters > 0;
  if (batch.via === 'mailbox') hasArrived = mailboxOf(visit, agent.epoch, batch).state() === 'read';
  else if (givesReceipts({ harness, agent }))
    hasArrived = agent.signals?.receipts.includes(receiptIdOf(visit, batch)) ?? false;
  else if (batch.via === 'argv' && agent.hasLasted && pane?.exitStatus === '0') {
    // It did what its prompt asked, and left.
    hasArrived = true;
    agent.phase = 'running';
  }
  if (hasArrived) acknowledge(visit, agent, batch);
  return hasArrived;
}
