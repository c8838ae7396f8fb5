import { z } from 'zod';
import { AGENTS, type Registered } from '../agents/registry.ts';
import { ConfigError } from '../config/config-error.ts';
import { argumentList, nonEmptyText, periodSeconds, scalarText, variableName } from '../config/field-types.ts';
import { checkSchema } from '../config/yaml/check-schema.ts';
import { type Finding, fitToShape } from '../config/yaml/fit-to-shape.ts';
import { shapeOf } from '../config/yaml/shape.ts';
import type { RepoConfig } from '../repo-config/repo-config.ts';

const PLACEHOLDERS = ['prompt', 'promptFile', 'model', 'workItem', 'specDir', 'cwd'] as const;
const PLACEHOLDER = /\{([A-Za-z_]\w*)\}/g;

const optionalText = z.string().trim().default('');

export const criticSchema = z.looseObject({
  name: nonEmptyText,
  harness: optionalText,
  model: optionalText,
  command: optionalText,
  args: argumentList.default([]),
  stdin: z.boolean().default(false),
  env: z.record(variableName, scalarText).default({}),
  cwd: optionalText,
  outputFormat: z.enum(['text', 'json']).default('text'),
  timeoutSeconds: periodSeconds.default(900),
  enabled: z.boolean().default(true),
});
export type Critic = z.infer<typeof criticSchema>;

/** What can still be shown of a broken entry. */
const summarySchema = z.object({
  name: z.string().trim().catch(''),
  harness: z.string().catch(''),
  model: z.string().catch(''),
  enabled: z.boolean().catch(true),
});

export type CriticEntry = z.infer<typeof summarySchema> & ({ critic: Critic } | { error: string });

/** Throws a ConfigError when two entries share a name, since neither could then be asked for. */
export function listCritics({ settings, locate }: RepoConfig): CriticEntry[] {
  const shape = shapeOf(criticSchema);
  const names = new Set<string>();
  return settings.reviews.critics.map((written, index) => {
    const word = ({ path, message }: Finding): string =>
      `${locate(['reviews', 'critics', index, ...path])}: ${message}`;
    const { value, problems } = fitToShape(written, shape, {});
    const summary = summarySchema.safeParse(value).data;
    if (!summary)
      return {
        ...summarySchema.parse({}),
        error: word({ path: [], message: 'a critic needs `name:` and other keys.' }),
      };
    if (names.has(summary.name))
      throw new ConfigError([word({ path: ['name'], message: `two critics are named ${summary.name}. Rename one.` })]);
    if (summary.name) names.add(summary.name);

    const checked = checkSchema(criticSchema, value);
    problems.push(...('problems' in checked ? checked.problems : invocationProblems(checked.data)));
    return 'data' in checked && problems.length === 0
      ? { ...summary, critic: checked.data }
      : { ...summary, error: problems.map(word).join(' ') };
  });
}

/** The agent that answers for a critic with no command of its own. */
export function builtInOf({ command, harness }: Critic): Registered | undefined {
  const agent = command ? undefined : AGENTS.get(harness.toLowerCase());
  return agent?.loadOneShot && agent;
}

function invocationProblems(critic: Critic): Finding[] {
  const { command, harness, args, stdin } = critic;
  const used = args.flatMap((arg) => [...arg.matchAll(PLACEHOLDER)].map(([, name = '']) => name));
  const unknown = used.find((name) => !PLACEHOLDERS.some((known) => known === name));
  if (unknown)
    return [{ path: ['args'], message: `{${unknown}} is not a placeholder. Use {${PLACEHOLDERS.join('}, {')}}.` }];
  if (!command && !builtInOf(critic)) {
    const able = [...AGENTS].flatMap(([name, { loadOneShot }]) => (loadOneShot ? [name] : []));
    const message = `give a command, or one of the harnesses ${able.join(', ')}${harness && ` (not ${harness})`}.`;
    return [{ path: ['harness'], message }];
  }
  if (command && !stdin && !used.includes('prompt') && !used.includes('promptFile'))
    return [{ path: ['args'], message: 'args must hold {prompt} or {promptFile}, unless `stdin: true` is set.' }];
  return [];
}

/** One pass, so that a placeholder inside a prompt stays text. */
export function fillPlaceholders(
  args: readonly string[],
  values: Record<(typeof PLACEHOLDERS)[number], string>,
): string[] {
  const known = new Map(Object.entries(values));
  return args.map((arg) => arg.replace(PLACEHOLDER, (written, name: string) => known.get(name) ?? written));
}
