import { existsSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { parseEnv } from 'node:util';
import { type Status, statusSchema } from '../../../../../libs/api/status.ts';
import type { Installation } from '../../../../../libs/runtime/installation.ts';
import { readSecretFile, writeSecretFile } from '../../../../../libs/runtime/secret-file.ts';
import { statePaths } from '../../../../../libs/runtime/state-paths.ts';
import { adminClient } from '../../../api-client.ts';
import { CliError } from '../../../cli-error.ts';
import { askDaemon } from '../../../daemon/control-socket.ts';

/** A compose stack as the host sees it. */
export interface ComposeStack {
  envFile: string;
  /** Those of `.env` that have a value. */
  variables: NodeJS.Dict<string>;
  /** An error while it does not answer. */
  status: Status | Error;
}

const API_TIMEOUT_MS = 8000;

export function noteComposeStack(installation: Installation, envFile: string): void {
  writeSecretFile(statePaths(installation.state.root).composeEnv, envFile);
}

export function readEnvFile(path: string): NodeJS.Dict<string> {
  return existsSync(path) ? (parseEnv(readFileSync(path, 'utf8')) as NodeJS.Dict<string>) : {};
}

/** The stack that `init --compose` prepared for this installation, unless `the-loop start` runs it now. */
export async function findComposeStack(installation: Installation): Promise<ComposeStack | undefined> {
  const envFile = readSecretFile(statePaths(installation.state.root).composeEnv);
  if (!envFile || !existsSync(envFile) || (await askDaemon(installation, 'status'))) return undefined;
  const variables = Object.fromEntries(Object.entries(readEnvFile(envFile)).filter(([, value]) => value));
  const status = await adminClient(installation, API_TIMEOUT_MS)
    .get('/status', {}, statusSchema)
    .catch((error: Error) => error);
  return { envFile, variables, status };
}

/** Such a command would act on a second, private Redis, or report that nothing runs. */
export async function refuseBesideCompose({ config }: { config: Installation }, instead: string): Promise<void> {
  const stack = await findComposeStack(config);
  if (stack && !(stack.status instanceof Error))
    throw new CliError(
      2,
      `Docker Compose runs this installation: in ${dirname(stack.envFile)}, run \`docker compose ${instead}\``,
    );
}
