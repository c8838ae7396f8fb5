import { z } from 'zod';
import { count, filePath, httpUrl, section, variableName } from '../field-types.ts';

const publicApi = 'https://api.github.com';
const tokenVariables = ['GH_TOKEN', 'GITHUB_TOKEN'];

const appSchema = section('Act as a GitHub App.', {
  id: count.optional().describe("The App's id. When it is set, the App is used and the token is not."),
  installationId: count.optional().describe("The App's installation. Unset: found for each repository's owner."),
  privateKeyFile: filePath
    .optional()
    .describe("The App's private key, as a PEM file. `THE_LOOP_GH_APP_PRIVATE_KEY` overrides it."),
}).refine(({ id, installationId, privateKeyFile }) => id !== undefined || !(installationId || privateKeyFile), {
  error: "needs an id: the App ID on the App's settings page.",
});

const limit = z.number().int().min(0);

const giteaSite = httpUrl
  // GitHub's key of this name takes the API's address, so people give that here too.
  .overwrite((url) => url.replace(/(\/+api\/v1)?\/*$/, ''))
  .refine((url) => !/[@?#]/.test(url), "must be the site's address alone, with no login, ? or #.")
  .default('')
  .describe("The site's address, such as `https://git.example.com`. The token is in `GITEA_TOKEN`.");

export const integrationsSchema = section('Outside services.', {
  github: section('GitHub.', {
    api: section("How to reach GitHub's API.", {
      tokenEnv: z
        .array(variableName)
        .overwrite((names) => (names.length > 0 ? names : [...tokenVariables]))
        .default(tokenVariables)
        .describe('Variables that may hold the GitHub token. The first that is set wins.'),
      baseUrl: httpUrl
        .overwrite((url) => url.replace(/\/+$/, '') || publicApi)
        .default(publicApi)
        .describe('The REST API. For GitHub Enterprise Server: `https://HOST/api/v3`.'),
    }),
    app: appSchema,
    limits: section('The budget for created items.', {
      createdPerMinute: limit.default(80).describe('Most comments and reactions to create in a minute. 0: no limit.'),
      createdPerHour: limit.default(500).describe('Most comments and reactions to create in an hour. 0: no limit.'),
    }),
  }),
  gitea: section('Gitea.', {
    baseUrl: giteaSite,
    caFile: filePath
      .optional()
      .describe("A PEM file with the private CA of the site's certificate. Our requests and git use it."),
  }),
});

export const defaultChatVariable = 'THE_LOOP_CHAT_WEBHOOK_URL';

const roleNames = ['product-manager', 'architect', 'designer', 'engineer', 'qa', 'reviewer', 'approver'] as const;

/** The Python tool lists roles. There is one channel here, so any role means yes. */
const selection = z.union(
  [z.boolean(), z.array(z.enum(roleNames))],
  `must be true, false or a list of roles (${roleNames.join(', ')}).`,
);

export const notificationsSchema = section('Who is told about what.', {
  enabled: z.boolean().default(true).describe('Post the selected events to the chat webhook, if there is one.'),
  webhook: section('A Slack-compatible incoming webhook.', {
    urlEnv: variableName.default(defaultChatVariable).describe("Variable that holds the webhook's URL."),
    url: httpUrl.optional().describe('The URL, if that variable is not set. It is a secret.'),
  }),
  events: section('Which events to post. A list of roles counts as true unless it is empty.', {
    'work-item-spawned': selection.default(false).describe('Post when a session starts.'),
    'dispatch-failed': selection.default(true).describe('Post when a delivery is given up.'),
    'session-died': selection.default(true).describe('Post when a session dies.'),
    'awaiting-input': selection.default(true).describe('Post when an agent asks a question or makes a request.'),
  }),
});
