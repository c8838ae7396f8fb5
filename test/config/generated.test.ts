import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { loadConfig } from '../../libs/config/load-config.ts';
import { configSchema } from '../../libs/config/schema.ts';
import { listKeys, shapeOf } from '../../libs/config/yaml/shape.ts';

const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const shape = shapeOf(configSchema);
const code = (value) => `\`${typeof value === 'string' && value ? value : JSON.stringify(value)}\``;

function typeOf({ type, anyOf, items, enum: choices, additionalProperties }) {
  if (choices) return choices.map(code).join(', ');
  if (anyOf?.some((branch) => branch.type === 'boolean')) return 'boolean or list of roles';
  if (anyOf) return anyOf.some((branch) => branch.type === 'object') ? 'string or section' : 'string';
  if (Array.isArray(type)) return 'string';
  if (items) return `list of ${typeOf(items)}`;
  if (additionalProperties) return `map of ${typeOf(additionalProperties)}`;
  return type === 'object' ? 'section' : type;
}

function row([key, field]) {
  const hasDefault = field.default !== undefined && !['""', '[]', '{}'].includes(JSON.stringify(field.default));
  return `| \`${key}\` | ${typeOf(field)} | ${hasDefault ? code(field.default) : ''} | ${field.description} |`;
}

test('every key is described', () => {
  expect(listKeys(shape).filter(([, field]) => !field.description)).toEqual([]);
});

test('the JSON Schema is current', async () => {
  await expect(`${JSON.stringify(shape, null, 2)}\n`).toMatchFileSnapshot(
    inRepository('.the-loop/cli-config.schema.json'),
  );
});

test('the key table in the manual is current', async () => {
  const page = inRepository('docs/configuration.md');
  const rows = listKeys(shape).filter(([key, field]) => !field.properties && !key.startsWith('repositories.'));
  const table = ['| Key | Type | Default | Meaning |', '|---|---|---|---|', ...rows.map(row)].join('\n');
  const text = readFileSync(page, 'utf8').replace(
    /(?<=<!-- keys:start -->\n).*(?=<!-- keys:end -->)/s,
    () => `${table}\n`,
  );
  expect(text).toContain(table);
  await expect(text).toMatchFileSnapshot(page);
});

test('the example loads without a note', () => {
  const { config, notes } = loadConfig({ path: inRepository('.the-loop/cli-config.example.yaml'), env: {}, cwd: '/' });
  expect(notes).toEqual([]);
  expect(config.polling.sources).toHaveLength(1);
});
