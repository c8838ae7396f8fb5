import { installedAgents, setupOf } from '../../../../../libs/agents/drivers.ts';
import { AGENTS } from '../../../../../libs/agents/registry.ts';
import type { Config } from '../../../../../libs/config/schema.ts';
import { type Finding, failed, passed, warned } from '../../../../../libs/domain/finding.ts';
import { findProgram } from '../../../../../libs/machine/programs.ts';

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
  const setup = setupOf(config.routing, name, process.env);
  const program = findProgram(setup.command, setup.fullEnv);
  if (!program)
    return [failed(check, `${setup.command} is not installed`, `install it, or set routing.harnesses.${name}.command`)];
  const findings = await (await AGENTS.get(name)?.load())?.findDialogs?.({ ...setup, command: program });
  if (!findings) return [passed(check, program)];
  if (!config.routing.harnessTrust.enabled)
    findings.push(
      warned(check, 'it will ask whether to trust each new folder', 'turn on routing.harnessTrust.enabled'),
    );
  return findings.length > 0 ? findings : [passed(check, `${program}, with no first-run dialog left`)];
}
