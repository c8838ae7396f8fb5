import { expect, test } from 'vitest';
import * as claude from '../../libs/agents/claude/mode.ts';
import * as codex from '../../libs/agents/codex/mode.ts';

const setup = (line: string) => ({ args: [], extraArgs: line.split(' ').filter(Boolean), acceptBypass: 'auto' });

test.each([
  [claude, '', true, '--permission-mode bypassPermissions', undefined],
  [claude, '--allowedTools Bash', true, '--permission-mode bypassPermissions', undefined],
  [claude, '', false, '--permission-mode default', 'asks'],
  [claude, '--permission-mode=acceptEdits', true, '', 'asks'],
  [claude, '--permission-mode auto', true, '', 'stops'],
  [claude, '--settings {"permissions":{"defaultMode":"plan"}}', true, '--permission-mode plan', 'asks'],
  [claude, '--dangerously-skip-permissions', false, '', undefined],
  [codex, '', true, '--sandbox danger-full-access --ask-for-approval never', undefined],
  [codex, '', false, '--sandbox read-only --ask-for-approval on-request', 'asks'],
  [codex, '-sworkspace-write', true, '--ask-for-approval on-request', 'asks'],
  [codex, '-a untrusted', true, '--sandbox danger-full-access', 'asks'],
  [codex, '-c sandbox_mode="workspace-write" -a never', true, '', 'stops'],
  [codex, '--yolo', false, '', undefined],
])('%#: the mode is always named, and doctor knows what it means', (agent, line, isConfined, added, effect) => {
  expect(agent.modeArguments(setup(line), isConfined).join(' ')).toBe(added);
  expect(agent.findObstacle(setup(line), isConfined)?.effect).toBe(effect);
});
