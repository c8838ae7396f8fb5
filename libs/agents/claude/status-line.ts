import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { shellWord } from '../../text/shell-word.ts';
import { STATUS_FILE } from '../hooks/hook-script.ts';
import { parseJsonLine } from '../read-tail.ts';

const settingsSchema = z.object({ statusLine: z.looseObject({ command: z.string() }) });

/** The status line is the only place where Claude Code tells its cost live. Ours saves that, then shows the user's own. */
export async function statusLineSetting(claudeFolder: string, runFolder: string): Promise<Record<string, unknown>> {
  const userSettings = await readFile(join(claudeFolder, 'settings.json'), 'utf8').catch(() => '');
  const own = settingsSchema.safeParse(parseJsonLine(userSettings)[0]).data?.statusLine;
  const file = shellWord(join(runFolder, STATUS_FILE));
  const save = `cat > ${file}.$$ && mv ${file}.$$ ${file}`;
  return { ...own, type: 'command', command: own ? `${save}; exec < ${file}; ${own.command}` : save };
}
