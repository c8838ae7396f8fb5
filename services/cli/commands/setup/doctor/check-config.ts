import type { LoadedConfig } from '../../../../../libs/config/load-config.ts';
import { webhookSecret } from '../../../../../libs/config/secrets.ts';
import { type Finding, failed, passed, warned } from '../../../../../libs/domain/finding.ts';
import { configGaps } from '../../lifecycle/config-gaps.ts';

export function checkConfig({ config, file, notes }: LoadedConfig, env: NodeJS.ProcessEnv): Finding[] {
  if (!file) return [failed('config', 'there is no config file', 'run `the-loop init`, or name one with --config')];
  const { enabled, secretEnv } = config.webhooks.ghWebhook;
  const lacksSecret = enabled && !webhookSecret(config, env);
  return [
    passed('config', file),
    ...notes.map((note) => warned('config', note, 'remove or change that line')),
    ...configGaps(config).map(({ problem, fix }) => failed('config', problem, fix)),
    ...(lacksSecret ? [failed('config', 'the webhook has no secret', `export ${secretEnv}`)] : []),
  ];
}
