import { dirname } from 'node:path';
import { execa } from 'execa';
import writeFileAtomic from 'write-file-atomic';
import { AGENT_VARIABLES } from '../../../../../libs/agents/registry.ts';
import type { Config } from '../../../../../libs/config/schema.ts';
import { platformTokenNames, secretVariableNames } from '../../../../../libs/config/secrets.ts';
import carryProgram from '../../../../../libs/machine/carry-program.sh?raw';
import { hostPaths } from '../../../../../libs/machine/host-paths.ts';
import { shellWord } from '../../../../../libs/text/escape.ts';
import { CliError } from '../../../cli-error.ts';
import startTmux from './start-tmux.sh?raw';

/** Writes the script that starts the host's tmux server, which needs no Node, and runs it. */
export async function startHostTmux(config: Config, socket: string): Promise<void> {
  const paths = hostPaths(config.state.root);
  const tokens = platformTokenNames(config).filter((name) => !config.routing.passEnv.includes(name));
  const settings = {
    tmux: config.routing.tmux.binary,
    socket,
    client: dirname(paths.tmuxClient),
    withheld: [...secretVariableNames(config), ...tokens, ...AGENT_VARIABLES].join(' '),
  };
  const script = [
    '#!/bin/sh\n# Written by `the-loop init --compose`.\nset -eu',
    ...Object.entries(settings).map(([name, value]) => `${name}=${shellWord(value)}`),
    `\n${carryProgram}`,
    startTmux,
  ];
  await writeFileAtomic(paths.startTmux, script.join('\n'), { mode: 0o700 });
  const { failed, stderr, message } = await execa(paths.startTmux, { stdin: 'ignore', reject: false, timeout: 60_000 });
  if (failed) throw new CliError(1, `cannot start the host's tmux server: ${stderr || message}`);
}

/** A systemd user unit that keeps the host's tmux server running. Agents get `path` as their PATH. */
export function tmuxUnit(startTmux: string, path: string): string {
  return `[Unit]
Description=The tmux server of the-loop's agents

[Service]
Environment=${unitWord(`PATH=${path}`)}
ExecStart=/bin/sh ${unitWord(startTmux).replaceAll('$', '$$$$')} --stay
Restart=always
RestartSec=2
# Stopping the unit, or one agent running out of memory, must not end the other agents.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
`;
}

function unitWord(text: string): string {
  return `"${text.replace(/["\\]/g, '\\$&').replaceAll('%', '%%')}"`;
}
