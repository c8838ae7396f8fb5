import type { NewsOf } from '../../../../libs/domain/inbox/process-events.ts';
import type { ThreadEntry } from '../../../../libs/domain/message.ts';
import type { Policy } from '../../../../libs/domain/process/requests.ts';
import { PROCESS_HEADING } from '../../../../libs/domain/process/state.ts';
import { startProcess } from '../../../../libs/process/engine/engine.ts';
import { parsePolicy } from '../../../../libs/process/policy.ts';
import { standingText } from '../../../../libs/process/words/assignment.ts';
import { HARNESS_CONFIG_PATH } from '../../../../libs/repo-config/schema.ts';
import { errorText } from '../../../../libs/text/error-text.ts';
import { fenced } from '../../../../libs/text/escape.ts';
import type { Decision } from '../decision.ts';
import { tellAgent } from '../send.ts';
import { lookAtWork } from './look.ts';
import { adopt, tellTicket, whenWalking } from './walking.ts';

/** Begins the process, or takes it up again for a new session, under the policy that the default branch has now. */
export function onHarnessConfig(decision: Decision, news: NewsOf<'harness-config'>): void {
  const { record, openSession: session, settings, circumstances } = decision;
  if (!session || session.isPlain || session.adopt || !settings.graph.enabled) return;
  if (news.generation !== record.generation) return;
  const isAbsent = news.text === undefined && news.error === undefined;
  const isNewSession = record.process?.generation !== record.generation;
  if (isNewSession && (isAbsent || record.process?.state.node === 'cleanup')) record.process = undefined;
  const policy = isAbsent ? undefined : readPolicy(decision, news);

  if (record.process) {
    whenWalking(decision, (walked) => {
      Object.assign(walked, { policy: policy ?? walked.policy, generation: record.generation });
      if (!isNewSession) return;
      tellAgent(decision, standingText(walked.state, walked.policy));
      // Nothing has watched the work meanwhile, so no success goes out before the next look.
      walked.state.heads = walked.state.heads.map((head) => ({ ...head, checks: undefined }));
      lookAtWork(decision, walked);
    });
  } else if (policy) {
    const started = startProcess(`issue-${record.item.number}`, circumstances.now, policy);
    record.process = { state: started.state, policy, phase: '', generation: record.generation };
    adopt(decision, record.process, started);
  }
}

function readPolicy(decision: Decision, { text = '', error }: NewsOf<'harness-config'>): Policy | undefined {
  if (error !== undefined) return tellUnusable(decision, 'unreadable', error);
  try {
    const policy = parsePolicy(text);
    return { ...policy, specDir: decision.settings.graph.specDir || policy.specDir };
  } catch (thrown) {
    return tellUnusable(decision, 'invalid', errorText(thrown));
  }
}

function tellUnusable(decision: Decision, reason: 'unreadable' | 'invalid', error: string): undefined {
  decision.log('graph.skipped', { reason, error });
  const effect = decision.record.process
    ? 'The process keeps the settings that it had.'
    : 'The agent works without the process. To walk it, mend this, then stop the work item and start it again.';
  tellTicket(
    decision,
    `**\`${HARNESS_CONFIG_PATH}\` on the default branch is ${reason}.** ${effect}\n\n${fenced(error)}`,
  );
}

/** What a briefing says of the process. It stays true at every node, since a briefing may be given again. */
export function processBriefing(decision: Decision): ThreadEntry[] {
  const text =
    'This work item walks a process, one step at a time. A person chooses the phases first, and each step then comes as a message. Until you have one, read and answer questions, but change nothing. `the-loop graph status` shows the current step.';
  return whenWalking(decision, () => [{ heading: PROCESS_HEADING, text, writtenAt: decision.circumstances.now }]) ?? [];
}
