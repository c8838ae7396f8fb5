import { findingsIn, roundComment } from '../../../../libs/critics/findings.ts';
import type { ProcessNews } from '../../../../libs/domain/inbox/process-events.ts';
import type { ProcessRequest, ProcessResult } from '../../../../libs/domain/process/requests.ts';
import type { Walked } from '../../../../libs/domain/process/state.ts';
import { stepProcess } from '../../../../libs/process/engine/engine.ts';
import { result } from '../../../../libs/process/engine/types.ts';
import { fenced } from '../../../../libs/text/escape.ts';
import type { Decision } from '../decision.ts';
import { onHarnessConfig } from './on-harness-config.ts';
import { onChangedFiles, onChecklist, onPullFiles } from './on-said.ts';
import { adopt, lookUp, step, tellTicket, whenWalking } from './walking.ts';

export function onProcess(decision: Decision, news: ProcessNews): void {
  if (news.kind === 'harness-config') {
    onHarnessConfig(decision, news);
  } else if (news.kind === 'request') {
    const answer =
      whenWalking(decision, (walked) => onRequest(decision, walked, news.request)) ??
      result('refused', 'not-started', 'the process is not running, or has failed; see `the-loop events`');
    decision.effects.push({ type: 'reply', requestId: news.requestId, result: answer });
  } else {
    whenWalking(decision, (walked) => {
      if (news.kind === 'checklist') onChecklist(decision, walked, news);
      else if (news.kind === 'pull-files') onPullFiles(decision, walked, news);
      else if (news.kind === 'changed-files') onChangedFiles(decision, walked, news);
      else if (!walked.toldLabelFailure) {
        walked.toldLabelFailure = true;
        tellTicket(decision, `**The phase label could not be set.** The process goes on.\n\n${fenced(news.error)}`);
      }
    });
  }
}

function onRequest(decision: Decision, walked: Walked, request: ProcessRequest): ProcessResult {
  const { now: at } = decision.circumstances;
  switch (request.verb) {
    case 'claim':
      return step(decision, walked, { ...request, type: 'claim', at });
    case 'self-round':
      return step(decision, walked, { type: 'round', at, findings: request.findings });
    case 'critic-round':
      return onCriticRound(decision, walked, request);
    case 'skip':
      return step(decision, walked, { ...request, type: 'skip', at, by: { kind: 'person', login: request.by } });
    case 'force':
      return step(decision, walked, { ...request, type: 'force', at, by: { kind: 'person', login: request.by } });
  }
}

function onCriticRound(
  decision: Decision,
  walked: Walked,
  round: Extract<ProcessRequest, { verb: 'critic-round' }>,
): ProcessResult {
  const { record, circumstances } = decision;
  const { critic } = round;
  const input = { type: 'round', at: circumstances.now, critic, findings: findingsIn(round) } as const;
  const stepped = stepProcess(walked.state, input, walked.policy);
  const isRefused = stepped.result.status === 'refused';
  if (isRefused && stepped.result.reason !== 'unknown-critic') return stepped.result;
  if (isRefused || walked.policy.criticDigests[critic] !== round.digest) {
    // It may be our copy that is behind.
    lookUp(decision, { kind: 'harness-config', place: record.item.code, generation: record.generation });
    const advice = `the entry of ${critic} here is not one that the default branch has; use that branch's, and run it again`;
    return result('refused', 'unknown-critic', advice);
  }
  tellTicket(decision, roundComment(round));
  return adopt(decision, walked, stepped);
}
