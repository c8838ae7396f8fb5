import { listCritics } from '../../../../libs/critics/critic.ts';
import { findProgram, programOf } from '../../../../libs/critics/find-program.ts';
import { HARNESS_CONFIG_PATH } from '../../../../libs/repo-config/schema.ts';
import { printJson, printTable } from '../../output/print.ts';
import { openRepository } from './repository.ts';

export function showCritics(options: { root?: string; format: string }): void {
  const { root, config } = openRepository(options.root);
  const rows = listCritics(config).map((entry) => ({
    name: entry.name,
    harness: entry.harness,
    model: entry.model,
    binary: 'critic' in entry ? programOf(entry.critic) : '',
    available: 'critic' in entry && findProgram(entry.critic, root, process.env) !== undefined,
    enabled: entry.enabled,
    error: 'error' in entry ? entry.error : '',
  }));
  if (options.format === 'json') printJson(rows);
  else if (rows.length === 0) console.log(`No critics. Add them under reviews.critics in ${HARNESS_CONFIG_PATH}.`);
  else {
    printTable([
      [
        'Critic',
        'Harness',
        'Model',
        'Executable',
        'Available',
        'Enabled',
        rows.some((row) => row.error) ? 'Error' : '',
      ],
      ...rows.map(({ name, harness, model, binary, available, enabled, error }) => [
        ...[name, harness, model, binary].map((cell) => cell || '-'),
        ...[available, enabled].map((flag) => (flag ? 'yes' : 'no')),
        error,
      ]),
    ]);
  }
}
