import type { Harness } from '../../../libs/agents/harness.ts';
import type { Agent } from '../../../libs/domain/session-state.ts';
import { addUsage, isNoUsage, NO_USAGE } from '../../../libs/domain/usage.ts';
import type { Visit } from '../visit.ts';

/** Reports what the agent has used since the last look. */
export async function meterUsage(visit: Visit, harness: Harness, agent: Agent): Promise<void> {
  const { state, runner, wanted } = visit;
  const transcript = agent.signals?.transcript;
  if (!harness.readUsage || !transcript) return;
  const { epoch } = agent;
  const run = { epoch, runFolder: runner.environment.runFolder(epoch), since: wanted.createdAt };
  let usage = state.meter ? await harness.readUsage({ ...run, meter: state.meter }) : NO_USAGE;
  if (state.meter?.transcript !== transcript) {
    state.meter = { transcript, epoch, files: {}, cost: 0, savedCost: 0 };
    usage = addUsage(usage, await harness.readUsage({ ...run, meter: state.meter }));
  }
  if (!isNoUsage(usage)) visit.report({ kind: 'used', usage });
}
