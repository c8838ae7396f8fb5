import { roundComment, verdictIn } from '../../../../libs/critics/findings.ts';
import type { ProcessNews } from '../../../../libs/domain/inbox/process-events.ts';
import type { ProcessRequest, ProcessResult } from '../../../../libs/domain/process/requests.ts';
import type { Walked } from '../../../../libs/domain/process/state.ts';
import { stepProcess } from '../../../../libs/process/engine/engine.ts';
import { result } from '../../../../libs/process/engine/types.ts';
import { fenced } from '../../../../libs/text/escape.ts';
import type { Decision } from '../decision.ts';
import { lookAtWork, onChangedFiles, onPullFiles } from './look.ts';
import { onChecklist } from './on-checklist.ts';
import { onHarnessConfig } from './on-harness-config.ts';
import { adopt, step, tellTicket, whenWalking } from './walking.ts';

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
      else if (news.kind === 'pushed') lookAtWork(decision, walked);
      else if (news.kind === 'pull-files') onPullFiles(decision, walked, news);
      else if (news.kind === 'changed-files') onChangedFiles(decision, walked, news);
      else tellFailureOnce(decision, walked, news.kind, news.error);
    });
  }
}

const FAILURES = {
  'label-failed': ['toldLabelFailure', '**The phase label could not be set.** The process goes on.'],
  'status-failed': [
    'toldStatusFailure',
    "**The gate's commit status could not be set,** so do not go by it. The token needs write access to commit statuses. The process goes on.",
  ],
} as const;

function tellFailureOnce(decision: Decision, walked: Walked, kind: keyof typeof FAILURES, error: string): void {
  const [told, text] = FAILURES[kind];
  if (!walked[told]) tellTicket(decision, `${text}\n\n${fenced(error)}`);
  walked[told] = true;
}

function onRequest(decision: Decision, walked: Walked, request: ProcessRequest): ProcessResult {
  const { now: at } = decision.circumstances;
  switch (request.verb) {
    case 'claim': {
      const answer = step(decision, walked, { ...request, type: 'claim', at });
      const { parked, node } = walked.state;
      if (decision.record.pulls && (parked?.reason === 'checks' || node === 'complete')) lookAtWork(decision, walked);
      return answer;
    }
    case 'self-round':
      return step(decision, walked, { type: 'self-round', at, findings: request.findings });
    case 'critic-round': {
      const stepped = stepProcess(
        walked.state,
        { ...request, type: 'critic-round', at, verdict: verdictIn(request) },
        walked.policy,
      );
      if (stepped.result.status !== 'refused') tellTicket(decision, roundComment(request));
      return adopt(decision, walked, stepped);
    }
    case 'skip':
      return step(decision, walked, { ...request, type: 'skip', at, by: { kind: 'operator', login: request.by } });
    case 'force': {
      const answer = step(decision, walked, {
        ...request,
        type: 'force',
        at,
        by: { kind: 'operator', login: request.by },
      });
      if (answer.status === 'pass') lookAtWork(decision, walked);
      return answer;
    }
  }
}
