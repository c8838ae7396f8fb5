import { existsSync, readFileSync } from 'node:fs';
import { z } from 'zod';
import { claudeConfigFile } from '../../../../../libs/agents/claude/config-paths.ts';
import type { Config } from '../../../../../libs/config/schema.ts';
import { type Finding, failed, warned } from '../../../../../libs/domain/finding.ts';

const CHECK = 'agent claude';
const BYPASS = /(^| )(--dangerously-skip-permissions|--permission-mode[ =]bypassPermissions)( |$)/;
/** Claude Code remembers an API key by its end. */
const KEY_END = -20;

const keys = z.array(z.string()).default([]);
const settingsSchema = z.object({
  hasCompletedOnboarding: z.boolean().optional(),
  customApiKeyResponses: z.object({ approved: keys, rejected: keys }).prefault({}),
});

/** What would stop Claude Code before it reads its first prompt. */
export function claudeDialogs({ routing }: Config, env: NodeJS.ProcessEnv): Finding[] {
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

  const args = [...(routing.harnesses.claude?.args ?? []), ...(routing.harnessArgs.claude ?? [])];
  if (!BYPASS.test(args.join(' '))) return findings;
  if (process.getuid?.() === 0 && !env.IS_SANDBOX)
    findings.push(failed(CHECK, 'it refuses to bypass permissions as root', 'run the-loop as another user'));
  if (!routing.harnessTrust.enabled || routing.harnessTrust.acceptBypassPermissions === 'never') {
    const fix = 'accept it once in `claude`, or set routing.harnessTrust.acceptBypassPermissions to auto';
    findings.push(warned(CHECK, 'it may stop at its warning about bypassing permissions', fix));
  }
  return findings;
}
