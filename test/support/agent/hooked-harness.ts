import { randomUUID } from 'node:crypto';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

/** The `routing` keys that put the hooked stand-in behind the built-in `claude` harness. */
export function hookedRouting(logDir: string, env = {}) {
  const command = fileURLToPath(new URL('./hooked-agent.mjs', import.meta.url));
  return { defaultHarness: 'claude', harnesses: { claude: { command, env: { AGENT_LOG_DIR: logDir, ...env } } } };
}

/** `approve` runs its command only if its hook allows that, and `say` ends the turn. */
type Step = { run: string } | { approve: string } | { say: string } | { plan: { content: string; status: string }[] };

/** The hooked stand-in takes these steps whenever a prompt holds the phrase, which is returned. */
export function teach(logDir: string, phrase: string, ...steps: Step[]): string {
  const file = join(logDir, randomUUID());
  writeFileSync(file, JSON.stringify({ phrase, steps }));
  renameSync(file, `${file}.lesson`);
  return phrase;
}
