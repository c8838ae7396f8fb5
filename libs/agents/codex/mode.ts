import { valueOfFlag } from '../tools.ts';
import type { Obstacle, Setup } from '../types.ts';

const OPEN = 'danger-full-access';

interface Mode {
  sandbox?: string;
  approval?: string;
}

/** What the operator's arguments name. Their own settings are for their own terminal. */
function chosenMode({ args, extraArgs }: Setup): Mode {
  const given = [...args, ...extraArgs];
  if (given.some((arg) => /^--(yolo|dangerously-bypass-approvals-and-sandbox)$/.test(arg)))
    return { sandbox: OPEN, approval: 'never' };
  if (given.some((arg) => /^--(full-auto|approve-for-me)$/.test(arg)))
    return { sandbox: 'workspace-write', approval: 'on-request' };
  const setting = (name: string): string | undefined =>
    given
      .flatMap((arg) => new RegExp(`^(?:-c=?|--config=)?\\s*${name}\\s*=\\s*["']?([^"']+)`).exec(arg)?.[1] ?? [])
      .at(-1);
  return {
    sandbox: valueOfFlag(given, '--sandbox', '-s') ?? setting('sandbox_mode') ?? setting('default_permissions'),
    approval: valueOfFlag(given, '--ask-for-approval', '-a') ?? setting('approval_policy'),
  };
}

/** Inside our sandbox its own would only close the gateway and `.git`. Outside, its own is what makes it ask. */
function modeOf(setup: Setup, isConfined: boolean): Required<Mode> {
  const { sandbox = isConfined ? OPEN : 'read-only', approval } = chosenMode(setup);
  return { sandbox, approval: approval ?? (sandbox === OPEN && isConfined ? 'never' : 'on-request') };
}

export function modeArguments(setup: Setup, isConfined: boolean): string[] {
  const [chosen, { sandbox, approval }] = [chosenMode(setup), modeOf(setup, isConfined)];
  return [
    ...(chosen.sandbox ? [] : ['--sandbox', sandbox]),
    ...(chosen.approval ? [] : ['--ask-for-approval', approval]),
  ];
}

export function findObstacle(setup: Setup, isConfined: boolean): Obstacle | undefined {
  const { sandbox, approval } = modeOf(setup, isConfined);
  const fix = `${isConfined ? '' : 'turn on routing.sandbox.enabled, and '}leave --sandbox and --ask-for-approval out of its arguments`;
  if (sandbox === OPEN && approval !== 'untrusted') return undefined;
  if (approval === 'never')
    return {
      effect: 'stops',
      detail: `its own sandbox (${sandbox}) keeps it from committing, and it may not ask`,
      fix,
    };
  return { effect: 'asks', detail: `in its mode ${sandbox}, ${approval}, ordinary work needs approval`, fix };
}
