import { z } from 'zod';
import { layOver, patternsFor, readPattern, type Section } from '../layers.ts';
import { checkSchema } from '../yaml/check-schema.ts';
import { formatPath, type KeyPath } from '../yaml/shape.ts';
import { budgetsSchema } from './installation.ts';
import { routingSchema } from './routing/routing.ts';

/** The keys of `routing` that are about the machine, and so hold for all repositories. They need a restart. */
export const MACHINE_KEYS = [
  ...['spawnWorkdir', 'maxConcurrentDispatches', 'dispatchTimeoutSeconds'],
  ...['socket', 'binary', 'commandTimeoutSeconds'].map((key) => `tmux.${key}`),
  ...['root', 'gitBinary', 'setAsideDays', 'setAsideDiskPercent'].map((key) => `workspace.${key}`),
];

/** The same keys with no defaults, since a key that an entry leaves out is inherited. */
function sparse(schema: z.ZodType, path: readonly string[] = []): z.ZodType {
  if (schema instanceof z.ZodDefault || schema instanceof z.ZodPrefault || schema instanceof z.ZodOptional)
    return sparse(schema.unwrap() as z.ZodType, path);
  if (schema instanceof z.ZodRecord) return z.record(schema.keyType, sparse(schema.valueType as z.ZodType, path));
  if (!(schema instanceof z.ZodObject)) return schema;
  const fields = Object.entries<z.ZodType>(schema.shape)
    .filter(([name]) => !MACHINE_KEYS.includes([...path, name].join('.')))
    .map(([name, field]) => {
      const description = (path.length === 0 && OWN_MEANINGS[name]) || field.description || '';
      return [
        name,
        sparse(field, [...path, name])
          .optional()
          .describe(description),
      ];
    });
  return z.strictObject(Object.fromEntries(fields));
}

const OWN_MEANINGS: Record<string, string> = {
  enabled: "Act on this repository's events.",
  maxLiveSessions: "Most agents running for this repository. The runner's own cap still holds.",
  budgets: "Limits that pause a work item. `perDay` counts this repository; the installation's still holds.",
};

const PART = String.raw`(?:[\w.*?-]|\{[\w.*?-]+(?:,[\w.*?-]+)+\}){1,100}`;
const NAME = new RegExp(`^${PART}/${PART}$`);

const patternSchema = z.string().refine((pattern) => {
  const { provider = 'github', name } = readPattern(pattern);
  return ['github', 'gitea'].includes(provider) && NAME.test(name) && !name.endsWith('.git');
}, 'must be OWNER/REPO or a glob such as "OWNER/*", with no address or .git; `github:` or `gitea:` may go before it.');

export const repositoriesSchema = z
  .record(patternSchema, sparse(z.object({ ...routingSchema.shape, budgets: budgetsSchema })) as z.ZodType<Section>)
  .prefault({})
  .describe('By `owner/repo` or a glob: the keys of `routing`, and `budgets`, that differ there.');

/** Advice for a key that is right elsewhere in the file, but not in an entry of `repositories`. */
export function whyMisplaced(sections: readonly string[], [top, , ...rest]: KeyPath): string | undefined {
  const key = formatPath(rest);
  if (top !== 'repositories') return undefined;
  if (key === 'routing') return "is not needed: write the keys of routing directly under the repository's name.";
  if (MACHINE_KEYS.includes(key)) return `cannot differ by repository. Set it as routing.${key}.`;
  return sections.includes(key) ? 'cannot differ by repository. Move it to the top level of the file.' : undefined;
}

/** Rules about several keys hold for an entry together with what it inherits. */
export function checkEntries(
  { routing, repositories }: { routing: Section; repositories: Record<string, Section> },
  context: z.RefinementCtx,
): void {
  const [spellings, told] = [new Map<string, string>(), new Set<string>()];
  const layersOf = (pattern: string): string[] => patternsFor(repositories, pattern);
  // The widest first, so that a mistake is reported where it stands and not where it is inherited.
  for (const pattern of Object.keys(repositories).sort((a, b) => layersOf(a).length - layersOf(b).length)) {
    const report = (path: KeyPath, message: string): void =>
      context.addIssue({ code: 'custom', path: ['repositories', pattern, ...path], message });
    const folded = JSON.stringify(readPattern(pattern));
    if (spellings.has(folded)) report([], `is the same as ${spellings.get(folded)}. Merge the two.`);
    spellings.set(folded, pattern);
    if (repositories[pattern]?.enabled && !routing.enabled)
      report(['enabled'], 'cannot turn on what routing.enabled turns off. Turn the others off under "*" instead.');

    const layers = layersOf(pattern).map((each) => repositories[each] ?? {});
    const { budgets: _, ...effective } = layOver(routing, layers);
    const checked = checkSchema(routingSchema, effective);
    for (const { path, message } of 'problems' in checked ? checked.problems : []) {
      if (!told.has(message)) report(path, message.slice(formatPath(path).length + 1));
      told.add(message);
    }
  }
}
