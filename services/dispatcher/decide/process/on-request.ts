import { findingsIn, roundComment } from '../../../../libs/critics/findings.ts';
import type { ProcessRequest, ProcessResult } from '../../../../libs/domain/process/requests.ts';
import type { Walked } from '../../../../libs/domain/process/state.ts';
import { placeOf } from '../../../../libs/domain/work-item.ts';
import { stepProcess } from '../../../../libs/process/engine/engine.ts';
import { result } from '../../../../libs/process/engine/types.ts';
import type { Decision } from '../decision.ts';
import { adopt, askGitHub, step, tellTicket } from './walking.ts';

export function onRequest(decision: Decision, walked: Walked, request: ProcessRequest): ProcessResult {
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
    askGitHub(decision, { kind: 'harness-config', place: placeOf(record.item), generation: record.generation });
    const advice = `the entry of ${critic} here is not one that the default branch has; use that branch's, and run it again`;
    return result('refused', 'unknown-critic', advice);
  }
  tellTicket(decision, roundComment(round));
  return adopt(decision, walked, stepped);
}
