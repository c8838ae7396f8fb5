import { readFile, stat } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Config } from '../../../../../libs/config/schema.ts';
import { type Finding, failed, passed, warned } from '../../../../../libs/domain/finding.ts';
import { AGENT_PROGRAMS, findProgram, runProgram } from '../../../../../libs/machine/programs.ts';
import { installedAgents } from '../detect.ts';
import { claudeDialogs } from './claude-dialogs.ts';

/** Every agent that is configured or installed. Only the default one can fail, as new sessions use no other. */
export async function checkAgents(config: Config): Promise<Finding[]> {
  const { defaultHarness, harnesses } = config.routing;
  const names = [...new Set([defaultHarness, ...Object.keys(harnesses), ...installedAgents()])];
  const soften = (finding: Finding): Finding =>
    finding.status === 'failed' ? { ...finding, status: 'warning' } : finding;
  const [ofDefault = [], ...ofOthers] = await Promise.all(names.map((name) => checkAgent(config, name)));
  return [...ofDefault, ...ofOthers.flat().map(soften)];
}

async function checkAgent(config: Config, name: string): Promise<Finding[]> {
  const check = `agent ${name}`;
  const { harnesses, harnessTrust } = config.routing;
  const env = { ...process.env, ...harnesses[name]?.env };
  const command = harnesses[name]?.command ?? AGENT_PROGRAMS[name] ?? name;
  const program = findProgram(command, env);
  if (!program)
    return [failed(check, `${command} is not installed`, `install it, or set routing.harnesses.${name}.command`)];
  if (name !== 'claude' && name !== 'codex') return [passed(check, program)];

  const findings = name === 'claude' ? claudeDialogs(config, env) : await codexDialogs(program, env);
  if (!harnessTrust.enabled)
    findings.push(
      warned(check, 'it will ask whether to trust each new folder', 'turn on routing.harnessTrust.enabled'),
    );
  return findings.length > 0 ? findings : [passed(check, `${program}, with no first-run dialog left`)];
}

async function codexDialogs(program: string, env: NodeJS.ProcessEnv): Promise<Finding[]> {
  const home = env.CODEX_HOME || join(env.HOME || homedir(), '.codex');
  const settings = await readFile(join(home, 'config.toml'), 'utf8').catch(() => undefined);
  // Another provider brings its own key.
  if (/^\s*model_provider\s*=\s*["'](?!openai["'])/m.test(settings ?? '')) return [];
  const hasHome = await stat(home).then(Boolean, () => false);
  // Codex would create its folder just to say that nobody is signed in.
  if (hasHome && !(await runProgram(program, ['login', 'status'], { env })).error) return [];
  return [failed('agent codex', 'it would stop at its sign-in screen', 'run `codex login`')];
}
