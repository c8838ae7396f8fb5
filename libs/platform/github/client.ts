import type { Octokit } from '@octokit/rest';
import { githubToken } from '../../config/secrets.ts';
import type { ServiceContext } from '../../runtime/service.ts';
import { configuredApp } from './app.ts';
import { bareClient } from './bare-client.ts';
import { statusOf } from './classify-failure.ts';
import { CredentialsError } from './errors.ts';
import { appSender } from './send-as-app.ts';
import { withinLimits } from './within-limits.ts';

export { REQUEST_TIMEOUT_MS } from './bare-client.ts';

/** Acts as the App or with the token, and keeps to the shared pause. Callers retry knowingly. */
export function createGitHub(context: ServiceContext): Octokit {
  const github = bareClient(context.config());
  const { baseUrl } = context.config().integrations.github.api;
  const app = configuredApp(context);
  const sendAsApp = app && appSender(app);

  github.hook.wrap('request', async (request, options) => {
    const send = (token: string | undefined): Promise<Awaited<ReturnType<typeof request>>> => {
      if (token) options.headers.authorization = `token ${token}`;
      return withinLimits(context, () => request(options));
    };
    if (sendAsApp) {
      const path = github.request.endpoint.parse(options).url.replace(baseUrl, '');
      return sendAsApp({ path, variables: options.variables }, send);
    }
    // A public repository can be read without credentials.
    if (options.method !== 'GET') requireCredentials(context);
    const token = githubToken(context.config(), context.env);
    return send(token).catch((error: unknown) => {
      const status = statusOf(error);
      if (error instanceof Error && (status === 401 || (status === 404 && !token)))
        error.message += ` (${token ? 'check' : 'set'} ${tokenVariables(context)})`;
      throw error;
    });
  });
  return github;
}

export function requireCredentials(context: ServiceContext): void {
  const config = context.config();
  if (config.integrations.github.app.id !== undefined || githubToken(config, context.env)) return;
  throw new CredentialsError(
    `there is no GitHub token; set ${tokenVariables(context)} and restart the-loop, or set up integrations.github.app`,
  );
}

function tokenVariables({ config }: ServiceContext): string {
  return config().integrations.github.api.tokenEnv.join(' or ');
}
