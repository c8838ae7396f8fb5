import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { homeOf } from '../../config/home.ts';
import { type Finding, failed, warned } from '../../domain/finding.ts';
import type { Mounts, Setup } from '../types.ts';
import { bypasses } from './mode.ts';

const CHECK = 'agent claude';
/** Claude Code remembers an API key by its end. */
export const KEY_END = -20;

const keys = z.array(z.string()).default([]);
const settingsSchema = z.object({
  hasCompletedOnboarding: z.boolean().optional(),
  customApiKeyResponses: z.object({ approved: keys, rejected: keys }).prefault({}),
});

export function claudeFolder(env: NodeJS.ProcessEnv): string {
  return env.CLAUDE_CONFIG_DIR || join(homeOf(env), '.claude');
}

/** The file that holds Claude Code's project trust. */
export function claudeConfigFile(env: NodeJS.ProcessEnv): string {
  const legacy = join(claudeFolder(env), '.config.json');
  return existsSync(legacy) ? legacy : join(env.CLAUDE_CONFIG_DIR || homeOf(env), '.claude.json');
}

export function mounts({ fullEnv }: Setup): Mounts {
  return {
    folders: {
      THE_LOOP_CLAUDE_STATUS_FOLDER: join(claudeFolder(fullEnv), 'sessions'),
      THE_LOOP_CLAUDE_TRANSCRIPTS_FOLDER: join(claudeFolder(fullEnv), 'projects'),
    },
    variables: { THE_LOOP_CLAUDE_CONFIG_DIR: fullEnv.CLAUDE_CONFIG_DIR ?? '' },
  };
}

export async function findDialogs(setup: Setup, isFurnished: boolean): Promise<Finding[]> {
  const findings = isFurnished ? [] : findOwnDialogs(setup);
  if (!bypasses(setup, false) || setup.acceptBypass !== 'never') return findings;
  const fix = 'accept it once in `claude`, or set routing.harnessTrust.acceptBypassPermissions to auto';
  return [...findings, warned(CHECK, 'it may stop at its warning about bypassing permissions', fix)];
}

/** Those that depend on the operator's own home. */
function findOwnDialogs(setup: Setup): Finding[] {
  const env = setup.fullEnv;
  const file = claudeConfigFile(env);
  let settings: z.infer<typeof settingsSchema>;
  try {
    settings = settingsSchema.parse(existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {});
  } catch {
    return [
      failed(CHECK, `${file} is unreadable, so no folder can be trusted`, 'mend it, or remove it and run `claude`'),
    ];
  }

  const findings: Finding[] = [];
  if (!settings.hasCompletedOnboarding)
    findings.push(failed(CHECK, 'it would stop at its welcome screen', 'run `claude` once and sign in'));
  const key = env.ANTHROPIC_API_KEY?.trim().slice(KEY_END);
  if (key && !Object.values(settings.customApiKeyResponses).flat().includes(key))
    findings.push(failed(CHECK, 'it would ask whether to use ANTHROPIC_API_KEY', 'run `claude` once and answer that'));

  if (bypasses(setup, false) && process.getuid?.() === 0 && !env.IS_SANDBOX)
    findings.push(failed(CHECK, 'it refuses to bypass permissions as root', 'run the-loop as another user'));
  return findings;
}
