import { fileURLToPath } from 'node:url';

/** The `routing` keys that put the hooked stand-in behind the built-in `claude` harness. */
export function hookedRouting(logDir: string) {
  const command = fileURLToPath(new URL('./hooked-agent.mjs', import.meta.url));
  return { defaultHarness: 'claude', harnesses: { claude: { command, env: { AGENT_LOG_DIR: logDir } } } };
}
