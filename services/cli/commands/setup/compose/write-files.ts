import { once } from 'node:events';
import { cpSync, existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { dirname, join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { ConfigError } from '../../../../../libs/config/config-error.ts';
import { loadConfig } from '../../../../../libs/config/load-config.ts';
import { type Config, configSchema } from '../../../../../libs/config/schema.ts';
import { webhookAddress } from '../../../../../libs/config/sections/webhooks.ts';
import { CliError } from '../../../cli-error.ts';
import type { Answers } from '../answers.ts';
import { writeConfig } from '../answers.ts';
import { composeProblems, socketUnder } from './layout.ts';

/** Another user's stack may have the usual ports. The state stays out of the config's folder, which every container reads. */
export async function writeComposeConfig(
  file: string,
  answers: Answers,
  root: string,
  kept: NodeJS.Dict<string>,
): Promise<void> {
  const usual = configSchema.parse({});
  const port = answers.port ?? (Number(kept.THE_LOOP_ADMIN_PORT) || (await freePortFrom(usual.service.port)));
  const webhookPort = Number(kept.THE_LOOP_WEBHOOK_PORT) || (await freePortFrom(webhookAddress(usual).port));
  // The containers see no other folder of the host.
  const caFile = answers.caFile && join(dirname(file), 'site-ca.pem');
  if (answers.caFile && caFile && answers.caFile !== caFile) cpSync(answers.caFile, caFile, { dereference: true });
  await writeConfig(file, { ...answers, port, caFile }, { root, socket: socketUnder(root), webhookPort });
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

export async function readUsableConfig(file: string): Promise<Config> {
  const { config } = loadConfig({ path: file, env: process.env, cwd: process.cwd() });
  const problems = await composeProblems(config, file);
  if (problems.length > 0) throw new ConfigError(problems.map((problem) => `${file}: for compose, ${problem}.`));
  return config;
}

const HEADING = '# Written by `the-loop init --compose`, which keeps the secrets and any lines that you add.\n';

/** Sets these variables for Compose, and leaves every other line as it is. */
export async function updateEnvFile(path: string, variables: Record<string, string | number>): Promise<void> {
  let text = existsSync(path) ? readFileSync(path, 'utf8').replace(/\n?$/, '\n') : HEADING;
  for (const [name, value] of Object.entries(variables)) {
    // Between single quotes Compose expands nothing, but its versions disagree about these.
    if (/['\\\r\n]/.test(String(value))) {
      throw new CliError(2, `${name} cannot go in ${path}: it holds a single quote, a backslash or a line break`);
    }
    const line = `${name}='${value}'`;
    const existing = new RegExp(`^(export +)?${name}=.*$`, 'gm');
    text = existing.test(text) ? text.replace(existing, () => line) : `${text}${line}\n`;
  }
  await writeFileAtomic(path, text, { mode: 0o600 });
}
