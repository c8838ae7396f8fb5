import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { ConfigError } from '../../../../../libs/config/config-error.ts';
import { loadConfig } from '../../../../../libs/config/load-config.ts';
import { type Config, configSchema } from '../../../../../libs/config/schema.ts';
import type { Answers } from '../answers.ts';
import { configText } from '../config-text.ts';
import { composeProblems, socketUnder } from './mounted-folders.ts';

/** Another user's stack may have the usual ports. The state stays out of the config's folder, which every container reads. */
export async function writeConfig(
  file: string,
  answers: Answers,
  root: string,
  kept: NodeJS.Dict<string>,
): Promise<void> {
  const usual = configSchema.parse({});
  const adminPort = answers.port ?? (Number(kept.THE_LOOP_ADMIN_PORT) || (await freePortFrom(usual.service.port)));
  const webhookPort = Number(kept.THE_LOOP_WEBHOOK_PORT) || (await freePortFrom(usual.webhooks.ghWebhook.port));
  const text = configText(answers, {
    state: { root },
    routing: { tmux: { socket: socketUnder(root) } },
    service: { port: adminPort },
    webhooks: { ghWebhook: { port: webhookPort } },
  });
  mkdirSync(dirname(file), { recursive: true });
  await writeFileAtomic(file, text);
}

async function freePortFrom(first: number): Promise<number> {
  for (let port = first; ; port++) {
    const server = createServer().listen(port, '127.0.0.1');
    try {
      await once(server, 'listening');
      await once(server.close(), 'close');
      return port;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EADDRINUSE') throw error;
    }
  }
}

export function readUsableConfig(file: string): Config {
  const { config } = loadConfig({ path: file, env: process.env, cwd: process.cwd() });
  const problems = composeProblems(config, file);
  if (problems.length > 0) throw new ConfigError(problems.map((problem) => `${file}: for compose, ${problem}.`));
  return config;
}
