import { fenced } from '../../../../libs/critics/fenced.ts';
import type { ProcessNews } from '../../../../libs/domain/inbox/process-events.ts';
import { result } from '../../../../libs/process/engine/types.ts';
import type { Decision } from '../decision.ts';
import { onHarnessConfig } from './on-harness-config.ts';
import { onRequest } from './on-request.ts';
import { onChangedFiles, onChecklist, onPullFiles } from './on-said.ts';
import { tellTicket, whenWalking } from './walking.ts';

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
