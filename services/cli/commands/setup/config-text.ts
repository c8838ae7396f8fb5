import { stringify } from 'yaml';
import { configSchema } from '../../../../libs/config/schema.ts';
import type { Answers } from './answers.ts';

type Settings = Record<string, unknown>;

const HEADING =
  '# Written by `the-loop init`. docs/configuration.md lists every key; `the-loop doctor` checks this file.\n';

/** A short config, with no secret in it. `overrides` is laid over it, deeply. */
export function configText(answers: Answers, overrides: Settings = {}): string {
  const { users, label, agent, ingress, repositories, apiUrl, port } = answers;
  const isPublicGitHub = apiUrl === configSchema.parse({}).integrations.github.api.baseUrl;
  const settings = {
    routing: { authorizedUsers: users, autoExecuteLabel: label, defaultHarness: agent },
    polling: { enabled: ingress === 'polling', sources: [{ repos: repositories }] },
    webhooks: ingress === 'webhook' ? { ghWebhook: { enabled: true } } : undefined,
    integrations: isPublicGitHub ? undefined : { github: { api: { baseUrl: apiUrl } } },
    service: port === undefined ? undefined : { port },
  };
  return HEADING + stringify(layOver(settings, overrides));
}

function layOver(base: Settings, overrides: Settings): Settings {
  const merged = { ...base };
  for (const [key, value] of Object.entries(overrides)) {
    const under = base[key];
    merged[key] = isSection(under) && isSection(value) ? layOver(under, value) : value;
  }
  return merged;
}

function isSection(value: unknown): value is Settings {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}
