import type { Patch } from '../chaos/private-build.ts';
import type { Symptom } from './check/checker.ts';

const patchIn = (folder: string) => (file: string, pattern: RegExp, replacement: string) => ({
  file: `${folder}/${file}`,
  pattern,
  replacement,
});
const [dispatcher, runner] = ['services/dispatcher/decide', 'services/tmux-runner/lifecycle'].map(patchIn);

export const MUTANTS: { name: string; patch: Patch; symptom: Symptom }[] = [
  {
    name: "A dispatcher that passes an outsider's edit on",
    patch: dispatcher('on-thread.ts', / && updatedAt <= start\.at/, ''),
    symptom: 'unauthorized',
  },
  {
    name: 'A dispatcher that sends what the briefing has',
    patch: dispatcher('on-thread.ts', /^ {2}session\.told = .*$/m, ''),
    symptom: 'repeated',
  },
  {
    name: 'A dispatcher that obeys an overtaken command',
    patch: dispatcher('ordering.ts', /last && precedes\(control, last\)/, 'false'),
    symptom: 'disobeyed',
  },
  {
    name: 'A dispatcher that does not name what a stop left unread',
    patch: dispatcher('unread.ts', /comments\.length > 0/, 'false'),
    symptom: 'lost',
  },
  {
    name: 'A dispatcher that takes every yes for "always"',
    patch: dispatcher('requests/book.ts', /\(isStanding \|\| asked\.kind === 'workflow'\)/, 'true'),
    symptom: 'unallowed',
  },
  {
    name: 'A dispatcher that asks for each push twice',
    patch: dispatcher('proposals.ts', /^ {2}decision\.effects\.push\(\{ type: 'push'.*$/m, '$&$&'),
    symptom: 'doubled',
  },
  {
    name: 'A runner that hibernates an agent in mid-turn',
    patch: runner('slots.ts', /isBusy \|\| !mayBeEnded/, '!mayBeEnded'),
    symptom: 'destroyed',
  },
  {
    name: 'A runner that pastes before it stores the batch',
    patch: runner('step.ts', /'create-session', 'paste', /, "'create-session', "),
    symptom: 'repeated',
  },
  {
    name: 'A runner that pastes into a dialog',
    patch: runner(
      'deliver.ts',
      /observation\.state (===|!==) 'idle'\)(?=\s+return (paste|hold\(draft, observation\.state\);\s+return \{))/g,
      "['idle', 'dialog'].includes(observation.state) $1 true)",
    ),
    symptom: 'intruded',
  },
  {
    name: 'A runner that takes silence for death',
    patch: runner('attend.ts', /^ {2}if \(found\.state === 'unknown'\) return .*$/m, ''),
    symptom: 'repeated',
  },
  {
    name: 'A runner that keeps an answer after relaying it',
    patch: runner('news.ts', /^ {2}agent\.turn = answer\.isInterim .*$/m, ''),
    symptom: 'doubled',
  },
  {
    name: 'A runner that spawns without a slot',
    patch: runner('slots.ts', /slot && slot\.status !== 'wanted'/, 'slot'),
    symptom: 'crowded',
  },
  {
    name: 'A runner that forgets when to hibernate',
    patch: runner('slots.ts', /return \{ againAt: Math\.min\(againAt, dueAt.*/, 'return next;'),
    symptom: 'restless',
  },
];
