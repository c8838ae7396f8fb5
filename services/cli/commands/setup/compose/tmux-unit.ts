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
