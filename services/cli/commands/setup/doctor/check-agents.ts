import { installedAgents, isReplaced, setupOf } from '../../../../../libs/agents/drivers.ts';
import { waysToSignIn } from '../../../../../libs/agents/home/furnish.ts';
import { AGENTS } from '../../../../../libs/agents/registry.ts';
import type { Login, Obstacle } from '../../../../../libs/agents/types.ts';
import type { Config } from '../../../../../libs/config/schema.ts';
import { agentChoices, type Settings, variantsOf } from '../../../../../libs/config/settings.ts';
import { type Finding, failed, passed, warned } from '../../../../../libs/domain/finding.ts';
import { findProgram } from '../../../../../libs/machine/programs.ts';
import { errorText } from '../../../../../libs/text/error-text.ts';

/** Every agent that is configured or installed. Only a repository's default one can fail, as a plain start uses no other. */
export async function checkAgents(config: Config): Promise<Finding[]> {
  const soften = (finding: Finding): Finding =>
    finding.status === 'failed' ? { ...finding, status: 'warning' } : finding;
  const checks = new Map<string, { settings: Settings; name: string; isDefault: boolean }>();
  for (const { section, settings } of variantsOf(config)) {
    const { defaultHarness, harnesses, harnessTrust, sandbox } = settings;
    const others = [
      ...Object.keys(harnesses),
      ...agentChoices(settings),
      ...(section === 'routing' ? installedAgents() : []),
    ];
    for (const name of [defaultHarness, ...others]) {
      // An agent that is set up alike in several repositories is looked at once.
      const key = JSON.stringify([
        name,
        setupOf(settings, name, {}),
        harnessTrust,
        sandbox.enabled,
        sandbox.shareLogin,
        settings.approvals,
      ]);
      checks.set(key, { settings, name, isDefault: name === defaultHarness || Boolean(checks.get(key)?.isDefault) });
    }
  }
  const found = await Promise.all(
    [...checks.values()].map(async ({ settings, name, isDefault }) => {
      const findings = await checkAgent(settings, name);
      return isDefault ? findings : findings.map(soften);
    }),
  );
  return [...new Map(found.flat().map((finding) => [JSON.stringify(finding), finding])).values()];
}

async function checkAgent(settings: Settings, name: string): Promise<Finding[]> {
  const check = `agent ${name}`;
  const setup = setupOf(settings, name, process.env);
  const program = findProgram(setup.command, setup.fullEnv);
  if (!program)
    return [failed(check, `${setup.command} is not installed`, `install it, or set routing.harnesses.${name}.command`)];
  const agent = isReplaced(setup) ? undefined : await AGENTS.get(name)?.load();
  if (!agent) return [passed(check, program)];
  const { enabled: isConfined, shareLogin } = settings.sandbox;
  let login: Login | undefined;
  try {
    login = isConfined ? agent.findLogin(setup) : undefined;
  } catch (error) {
    return [failed(check, errorText(error), 'a confined agent is given these settings, so it cannot start until then')];
  }
  const isFurnished = login === 'key' || login === 'browser';
  const findings = (await agent.findDialogs?.({ ...setup, command: program }, isFurnished)) ?? [];
  if (login === 'browser' && !shareLogin)
    findings.push(failed(check, 'it has only a browser login, which stays outside the sandbox', waysToSignIn(agent)));
  if (login === 'none' && findings.length === 0)
    findings.push(warned(check, 'no key or login was found for its model', waysToSignIn(agent)));
  if (!agent.findDialogs) return findings.length > 0 ? findings : [passed(check, program)];
  const obstacle = agent.findObstacle?.(setup, isConfined);
  if (obstacle) findings.push(wordObstacle(check, obstacle, settings));
  if (!settings.harnessTrust.enabled)
    findings.push(
      warned(check, 'it will ask whether to trust each new folder', 'turn on routing.harnessTrust.enabled'),
    );
  return findings.length > 0 ? findings : [passed(check, `${program}, with no first-run dialog left`)];
}

/** What an agent's mode means with nobody attached. */
function wordObstacle(check: string, { effect, detail, fix }: Obstacle, { approvals }: Settings): Finding {
  if (effect === 'stops') return warned(check, `an unattended run will stop: ${detail}`, fix);
  if (approvals.enabled) return warned(check, `${detail}, so it will wait for many answers on the ticket`, fix);
  const off = 'and with routing.approvals.enabled off that can be given only in its terminal';
  return warned(check, `an unattended run will stop: ${detail}, ${off}`, `turn that on, or ${fix}`);
}
