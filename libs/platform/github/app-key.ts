import { createPrivateKey } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { Config } from '../../config/schema.ts';
import { APP_KEY_VARIABLE } from '../../config/secrets.ts';
import { errorText } from '../../runtime/error-text.ts';
import { credentialsError } from '../errors.ts';

/** Read for each use, so that a replaced key file needs no restart. */
export async function readAppKey(config: Config, env: NodeJS.ProcessEnv): Promise<string> {
  const file = config.integrations.github.app.privateKeyFile;
  const inline = env[APP_KEY_VARIABLE]?.trim();
  // An env file holds one line a variable, so people write the line breaks as \n.
  if (inline) return parseKey(inline.replaceAll('\\n', '\n'), APP_KEY_VARIABLE);
  if (!file) {
    throw credentialsError(
      `the GitHub App has no private key; set ${APP_KEY_VARIABLE} or integrations.github.app.privateKeyFile`,
    );
  }
  const text = await readFile(file, 'utf8').catch((error: unknown) => {
    throw credentialsError(`cannot read integrations.github.app.privateKeyFile: ${errorText(error)}`);
  });
  return parseKey(text, file);
}

function parseKey(pem: string, source: string): string {
  try {
    return createPrivateKey(pem).export({ type: 'pkcs8', format: 'pem' }).toString();
  } catch {
    throw credentialsError(`${source} does not hold a private key; use the whole .pem file from the App's page`);
  }
}
