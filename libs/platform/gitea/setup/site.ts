import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { z } from 'zod';
import { type Config, configSchema } from '../../../config/schema.ts';
import { runProgram } from '../../../machine/programs.ts';
import { errorText } from '../../../text/error-text.ts';
import { statusOf } from '../../errors.ts';
import { parseRepository, type Recognition, repositoryOn } from '../../setup.ts';
import { giteaApi, isUntrusted } from '../api.ts';

/** An address that is plainly not a site's, nor that of Gitea's API. */
const OTHER_API = /\/\/api\.|\/api\/v(?!1\b)/;
const SYSTEM_CERTIFICATES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt'];

/** Asks without a token. A clone's ssh address does not say where the site is, so that is taken to be the same host. */
export async function recognize(address: { apiUrl: string } | { repository: string }): Promise<Recognition> {
  const site = 'apiUrl' in address ? address.apiUrl : parseRepository(address.repository)?.site;
  const config = configSchema.safeParse({ integrations: { gitea: { baseUrl: site } } }).data;
  if (!site || !config || OTHER_API.test(site)) return { outcome: 'other' };
  const { baseUrl } = config.integrations.gitea;
  let error = '';
  for (const caFile of baseUrl.startsWith('https:') ? await trustedHere(baseUrl) : [undefined]) {
    try {
      const api = giteaApi({ integrations: { ...config.integrations, gitea: { baseUrl, caFile } } }, {});
      await api.get('/version', z.object({ version: z.string() }));
    } catch (thrown) {
      // A closed site says so, in words of its own.
      const isClosed = statusOf(thrown) === 403 && /signed in/.test(errorText(thrown));
      if (!isClosed && statusOf(thrown)) return { outcome: 'other' };
      if (!isClosed) {
        if (!caFile)
          error = errorText(thrown)
            .replace(/^.*? did not answer: /, '')
            .replace(/; (check|name) .*/, '');
        if (caFile || isUntrusted(errorText(thrown))) continue;
        break;
      }
    }
    return { outcome: 'own', apiUrl: baseUrl, caFile };
  }
  const advice = isUntrusted(error) ? "; name its CA's certificate in NODE_EXTRA_CA_CERTS for this command" : '';
  return { outcome: 'unknown', error: `${baseUrl} did not say what it is (${error}${advice})` };
}

/** The certificates that git or Node.js has been told to trust, then the usual ones (undefined), then the system's. */
async function trustedHere(site: string): Promise<(string | undefined)[]> {
  const { GIT_SSL_CAINFO, NODE_EXTRA_CA_CERTS, SSL_CERT_FILE } = process.env;
  const { output: ofGit } = await runProgram('git', ['config', '--path', '--get-urlmatch', 'http.sslCAInfo', site]);
  const there = (files: (string | undefined)[]): string[] =>
    files.flatMap((file) => (file && existsSync(file) ? resolve(file) : []));
  return [
    ...there([GIT_SSL_CAINFO, ofGit, NODE_EXTRA_CA_CERTS]),
    undefined,
    ...there([SSL_CERT_FILE, ...SYSTEM_CERTIFICATES]),
  ];
}

export async function repositoryOfRemote({ integrations }: Config, addresses?: string[]): Promise<string | undefined> {
  const { baseUrl } = integrations.gitea;
  return repositoryOn(baseUrl, (host) => host === new URL(baseUrl).hostname, addresses);
}
