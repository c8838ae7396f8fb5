import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { stringify } from 'yaml';
import type { Config } from '../../../../libs/config/schema.ts';
import { errorText } from '../../../../libs/runtime/error-text.ts';
import type { Answers } from './answers.ts';

const HEADING =
  '# Written by `the-loop init`. docs/configuration.md lists every key; `the-loop doctor` checks this file.\n';

/** What the compose stack chooses for itself. */
interface Layout {
  root?: string;
  socket?: string;
  webhookPort?: number;
}

/** A short config, with no secret in it. */
export async function writeConfig(file: string, answers: Answers, layout: Layout = {}): Promise<void> {
  const { setup, users, label, agent, repositories, apiUrl, webhook, port } = answers;
  const { root, socket, webhookPort } = layout;
  const settings = {
    routing: { authorizedUsers: users, autoExecuteLabel: label, defaultHarness: agent, tmux: socket && { socket } },
    polling: { enabled: !webhook, sources: [{ repos: repositories }] },
    ...setup.sections({ apiUrl, webhook, webhookPort }),
    service: port && { port },
    state: root && { root },
  };
  mkdirSync(dirname(file), { recursive: true });
  await writeFileAtomic(file, HEADING + stringify(settings));
}

/** Creates the labels that were agreed to, and says what is left to do. */
export async function finishSetup(config: Config, answers: Answers): Promise<void> {
  const { setup, createLabelIn, label, token, warnings } = answers;
  for (const repository of createLabelIn) {
    try {
      await setup.account(config, token?.value ?? '').createLabel(repository, label);
      console.log(`created the label "${label}" in ${repository}`);
    } catch (thrown) {
      warnings.push(`no label was made in ${repository} (${errorText(thrown)}); ${setup.labelFix(repository, label)}`);
      process.exitCode = 1;
    }
  }
  for (const warning of warnings) console.error(`note: ${warning}`);
}
