import type { Verdict } from './check.ts';
import type { Patch } from './private-build.ts';

interface Mutant {
  name: string;
  patch: Patch;
  faults: string[];
  /** What the checker must find. */
  symptom: keyof Verdict['problems'];
}

export const MUTANTS: Mutant[] = [
  {
    name: 'without the fence',
    patch: { file: 'services/tmux-runner/tmux/paste.ts', pattern: /#\{e\|<:#\{@seq\},\$\{seq\}\}/, replacement: '1' },
    faults: ['freeze the runner as it pastes'],
    symptom: 'repeated',
  },
  {
    name: 'without the sweeper',
    patch: { file: 'libs/queue/drain-lane.ts', pattern: /function sweep\(.*\{$/m, replacement: '$& return;' },
    faults: ['kill admin'],
    symptom: 'lost',
  },
  {
    name: 'that takes any answer for a yes',
    patch: { file: 'libs/agents/hooks/dialogs.ts', pattern: /verb === 'deny'/, replacement: 'false' },
    faults: ['kill dispatcher during a request'],
    symptom: 'unallowed',
  },
  {
    name: 'that posts a status comment again without looking',
    patch: { file: 'services/notifier/status-comment.ts', pattern: /work\.attempt > 1/, replacement: 'false' },
    faults: ["kill notifier during a pull request's creation"],
    symptom: 'doubled',
  },
  {
    name: 'that posts a notice again without looking',
    patch: { file: 'services/notifier/notices.ts', pattern: /head, attempt > 1/, replacement: 'head, false' },
    faults: ['GitHub sends half a reply'],
    symptom: 'doubled',
  },
];
