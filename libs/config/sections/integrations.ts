import { z } from 'zod';
import { count, filePath, httpUrl, variableName } from '../field-types.ts';

const publicApi = 'https://api.github.com';
const tokenVariables = ['GH_TOKEN', 'GITHUB_TOKEN'];

const apiSchema = z.strictObject({
  tokenEnv: z
    .array(variableName)
    .overwrite((names) => (names.length > 0 ? names : [...tokenVariables]))
    .default(tokenVariables)
    .describe('Variables that may hold the GitHub token. The first that is set wins.'),
  baseUrl: httpUrl
    .overwrite((url) => url.replace(/\/+$/, '') || publicApi)
    .default(publicApi)
    .describe('The REST API. For GitHub Enterprise Server: `https://HOST/api/v3`.'),
});

const appSchema = z
  .strictObject({
    id: count.optional().describe("The App's id. When it is set, the App is used and the token is not."),
    installationId: count.optional().describe("The App's installation. Unset: found for each repository's owner."),
    privateKeyFile: filePath
      .optional()
      .describe("The App's private key, as a PEM file. `THE_LOOP_GH_APP_PRIVATE_KEY` overrides it."),
  })
  .refine(({ id, installationId, privateKeyFile }) => id !== undefined || !(installationId || privateKeyFile), {
    error: "needs an id: the App ID on the App's settings page.",
  });

const limit = z.number().int().min(0);

const limitsSchema = z.strictObject({
  createdPerMinute: limit.default(80).describe('Most comments and reactions to create in a minute. 0: no limit.'),
  createdPerHour: limit.default(500).describe('Most comments and reactions to create in an hour. 0: no limit.'),
});

const giteaSite = httpUrl
  // GitHub's key of this name takes the API's address, so people give that here too.
  .overwrite((url) => url.replace(/(\/+api\/v1)?\/*$/, ''))
  .refine((url) => !/[@?#]/.test(url), "must be the site's address alone, with no login, ? or #.")
  .default('')
  .describe("The site's address, such as `https://git.example.com`. The token is in `GITEA_TOKEN`.");

export const integrationsSchema = z.strictObject({
  github: z
    .strictObject({
      api: apiSchema.prefault({}).describe("How to reach GitHub's API."),
      app: appSchema.prefault({}).describe('Act as a GitHub App.'),
      limits: limitsSchema.prefault({}).describe('The budget for created items.'),
    })
    .prefault({})
    .describe('GitHub.'),
  gitea: z.strictObject({ baseUrl: giteaSite }).prefault({}).describe('Gitea.'),
});
