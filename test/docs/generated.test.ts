import { expect, test } from 'vitest';
import { catalogue } from '../../libs/event-log/catalogue/catalogue.ts';
import { createProgram } from '../../services/cli/program.ts';

// `npx vitest run test/docs/generated.test.ts -u` rewrites these pages.

const cell = (text: string) => text.replaceAll('|', '\\|').replaceAll('\n', ' ');
const table = (head: string[], rows: string[][]) =>
  [head, head.map(() => '---'), ...rows].map((row) => `| ${row.map(cell).join(' | ')} |`).join('\n');

function describeCommand(command, parents: string[]): string[] {
  const help = command.createHelp();
  const path = [...parents, command.name()];
  const children = help.visibleCommands(command).filter((child) => child.name() !== 'help');
  const takesRef = command.registeredArguments.some((argument) => argument.name() === 'ref');
  const words = command.registeredArguments.map((argument) => `<${argument.name()}>`);
  const rows = [
    ...help
      .visibleArguments(command)
      .filter((argument) => argument.description && argument.name() !== 'ref')
      .map((argument) => [`\`<${argument.name()}>\``, help.argumentDescription(argument)]),
    ...help
      .visibleOptions(command)
      .filter(({ long }) => long !== '--help' && !(takesRef && long === '--work-item'))
      .map((option) =>
        option.long === '--format'
          ? [`\`--format ${option.argChoices.join('|')}\``, `default: ${option.defaultValue}`]
          : [`\`${option.flags}\``, help.optionDescription(option)],
      ),
  ];
  const summary = command
    .description()
    .replace(/^./, (first) => first.toUpperCase())
    .replace(/\.?$/, '.');
  const usage = words.length > 0 ? ` It takes \`${words.join(' ')}\`.` : '';
  const own = [
    `## \`${path.join(' ')}\``,
    summary + usage,
    ...(rows.length > 0 ? [table(['Argument', 'Meaning'], rows)] : []),
  ];
  return [
    ...(children.length === 0 || rows.length > 0 ? own : []),
    ...children.flatMap((child) => describeCommand(child, path)),
  ];
}

test('the command reference is current', async () => {
  const introduction = [
    '# Command line',
    'Generated from the program. Exit code 0 is success; 1 means that it ran, but failed or had nothing to act on; 2 is bad usage, a bad config or an unreachable service.',
    'A `<ref>` [names a work item](operating.md#refs), and may also be given as `--work-item <ref>`.',
  ];
  await expect(`${[...introduction, ...describeCommand(createProgram(), [])].join('\n\n')}\n`).toMatchFileSnapshot(
    '../../docs/cli.md',
  );
});

test('the event reference is current', async () => {
  const rows = Object.entries(catalogue)
    .sort(([first], [second]) => (first < second ? -1 : 1))
    .map(([name, { level, summary, fields }]) => [
      `\`${name}\``,
      level,
      summary,
      fields.map((field) => `\`${field}\``).join(', '),
    ]);
  const page = [
    '# Events',
    'Generated from the catalogue. `events.jsonl` has one JSON object a line, and `the-loop events` reads it.',
    'Every line has `ts`, `source`, `event`, `level`, `pid`, the format version `v` and a unique `id`. Where they apply it also has `work_item`, `gh_event`, `delivery_id`, `comment_id` (the node id), `comment_url` and `message_id`, by which one comment can be followed.',
    table(['Event', 'Usual level', 'Meaning', 'Other fields'], rows),
  ];
  await expect(`${page.join('\n\n')}\n`).toMatchFileSnapshot('../../docs/events.md');
});
