import { readFileSync } from 'node:fs';
import type { Config } from '../../../libs/config/schema.ts';
import { cleanText } from '../../../libs/text/clean-text.ts';

export interface Templates {
  message: string;
  briefing: string;
}

const MESSAGE = `$heading
$trust_note

$payload_excerpt
`;

const BRIEFING = `You are the coding agent for $work_item ($url). Work on it in the current directory.
People follow your work on the ticket, not in this terminal. To answer them or report progress, run:
  the-loop comment --body "your text"      (or: the-loop comment --body-file - <<'END' ... END)
$interaction_directive
Later comments, reviews and failed checks arrive here as messages like this one. Answer a review comment before you change the code, and find the cause of a failed check before you run it again. This session ends by itself when the ticket is closed.$graph_context

$trust_note

$payload_excerpt
`;

/** Read for each batch, so that an edit takes effect without a restart. */
export function loadTemplates({ promptTemplate, spawnPromptTemplate }: Config['routing']): Templates {
  const read = (path: string | undefined, builtIn: string): string =>
    path ? cleanText(readFileSync(path, 'utf8')).text : builtIn;
  return { message: read(promptTemplate, MESSAGE), briefing: read(spawnPromptTemplate, BRIEFING) };
}

/**
 * Fills in `$name` and `${name}` in one pass, so a value is never read as a template. `$$` is a dollar sign and
 * an unknown name stays. A `required` name that the template leaves out is added at its end.
 */
export function fill(template: string, values: Readonly<Record<string, string>>, required: readonly string[]): string {
  const placeholder = /\$(?:\$|([a-z_]+)|\{([a-z_]+)\})/g;
  const used = Array.from(template.matchAll(placeholder), ([, bare, braced]) => bare ?? braced);
  const completed = [template.trimEnd(), ...required.filter((name) => !used.includes(name)).map((name) => `$${name}`)];
  return `${completed.join('\n\n')}\n`.replace(placeholder, (written, bare?: string, braced?: string) => {
    const name = bare ?? braced;
    if (name === undefined) return '$';
    return Object.hasOwn(values, name) ? (values[name] as string) : written;
  });
}
