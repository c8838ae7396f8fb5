import { z } from 'zod';
import { readSettings } from '../home/home.ts';
import { valueOfFlag } from '../tools.ts';
import type { Obstacle, Setup } from '../types.ts';

const BYPASS = 'bypassPermissions';
const settingsSchema = z.object({ permissions: z.object({ defaultMode: z.string() }) });

/** The permission mode that the operator's arguments name. Their own settings are for their own terminal. */
export function chosenMode({ args, extraArgs }: Setup): string | undefined {
  const given = [...args, ...extraArgs];
  if (given.includes('--dangerously-skip-permissions')) return BYPASS;
  const settings = valueOfFlag(given, '--settings')?.trim();
  const inSettings = settings?.startsWith('{')
    ? /"defaultMode"\s*:\s*"(\w+)"/.exec(settings)?.[1]
    : settings && settingsSchema.safeParse(readSettings(settings, 'none')).data?.permissions.defaultMode;
  return valueOfFlag(given, '--permission-mode') ?? (inSettings || undefined);
}

/** The sandbox is what lets an agent be left alone. Its own default, `auto`, opens dialogs that no hook hears of. */
export function modeOf(setup: Setup, isConfined: boolean): string {
  return chosenMode(setup) ?? (!isConfined ? 'default' : setup.acceptBypass === 'never' ? 'acceptEdits' : BYPASS);
}

export function bypasses(setup: Setup, isConfined: boolean): boolean {
  return modeOf(setup, isConfined) === BYPASS;
}

export function modeArguments(setup: Setup, isConfined: boolean): string[] {
  const isNamed = /(^| )--(permission-mode|dangerously-skip-permissions)\b/.test(
    [...setup.args, ...setup.extraArgs].join(' '),
  );
  return isNamed ? [] : ['--permission-mode', modeOf(setup, isConfined)];
}

export function findObstacle(setup: Setup, isConfined: boolean): Obstacle | undefined {
  const mode = chosenMode(setup);
  const fix = isConfined
    ? 'take the permission mode out of its arguments'
    : 'turn on routing.sandbox.enabled, and name no permission mode';
  if (mode === 'auto')
    return { effect: 'stops', detail: 'its mode auto opens dialogs that cannot be answered from the ticket', fix };
  if (mode === 'dontAsk')
    return { effect: 'stops', detail: 'its mode dontAsk refuses questions, and all that no rule allows', fix };
  if (mode === BYPASS || (isConfined && !mode)) return undefined;
  return { effect: 'asks', detail: `in its mode ${modeOf(setup, isConfined)}, ordinary work needs approval`, fix };
}
