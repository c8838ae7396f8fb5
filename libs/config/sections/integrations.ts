import { z } from 'zod';
import { variableName } from '../field-types.ts';

const publicApi = 'https://api.github.com';
const tokenVariables = ['GH_TOKEN', 'GITHUB_TOKEN'];

const apiSchema = z.strictObject({
  tokenEnv: z
    .array(variableName)
    .overwrite((names) => (names.length > 0 ? names : [...tokenVariables]))
    .default(tokenVariables)
    .describe('Variables that may hold the GitHub token. The first that is set wins.'),
  baseUrl: z
    .string()
    .overwrite((url) => url.trim().replace(/\/+$/, '') || publicApi)
    .refine((url) => /^https?:\/\//.test(url) && URL.canParse(url), 'must be an http:// or https:// URL.')
    .default(publicApi)
    .describe('The REST API. For GitHub Enterprise Server: `https://HOST/api/v3`.'),
});

export const integrationsSchema = z.strictObject({
  github: z
    .strictObject({ api: apiSchema.prefault({}).describe("How to reach GitHub's API.") })
    .prefault({})
    .describe('GitHub.'),
});
