import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseJsonLine } from '../../../libs/agents/transcript.ts';
import type { Mask } from '../../../libs/agents/types.ts';
import type { DiffCursor, DiffPage } from '../../../libs/domain/agent-work.ts';
import type { WorkItemRecord } from '../../../libs/domain/record.ts';
import type { Lasting } from '../../../libs/domain/session-state.ts';
import { describeFailure, type Machine } from '../../../libs/machine/machine.ts';
import { gitCommand, UNATTENDED } from '../checkout/git.ts';
import { gitGrant } from '../checkout/of-session.ts';
import { machineIn, type Whose } from '../session/confine.ts';
import { maskedStart, SECRET_ROOM } from '../session/mask.ts';
import script from './diff.sh?raw';

const TIMEOUT_MS = 12_000;
const PAGE_LINES = 1500;
const LONGEST_LINE = 2000;
const MOST_FILES = 500;
const MOST_BYTES = 600_000;
/** Lines ahead of the page that are read only to see whether it begins within a private key. */
const LEAD_LINES = 100;
const KEY_START = '-----BEGIN PRIVATE KEY-----';

export async function readDiff(
  whose: Whose,
  { item, session }: WorkItemRecord,
  home: Lasting['home'],
  cursor: DiffCursor,
  mask: Mask,
): Promise<DiffPage> {
  const root = home.checkout?.path ?? home.cwd;
  if (!root) throw new Error('it has no checkout yet');
  if (!existsSync(root)) throw new Error('its checkout has been removed; what was pushed is in its pull request');
  if (!existsSync(join(root, '.git'))) throw new Error('its agent does not work in a git checkout');
  const machine = machineIn(whose, root, await gitGrant(whose, item, home));
  const base = session?.baseBranch ?? item.code.defaultBranch ?? 'HEAD';
  return diffAgainst(base, { machine, root, binary: whose.settings.workspace.gitBinary }, cursor, mask);
}

export async function diffAgainst(
  base: string,
  { machine, root, binary }: { machine: Machine; root: string; binary: string },
  { path = '.', from = 0 }: DiffCursor,
  mask: Mask,
): Promise<DiffPage> {
  const lead = Math.min(from, LEAD_LINES);
  const limits = [
    from - lead + 1,
    lead + PAGE_LINES + 1,
    LONGEST_LINE + SECRET_ROOM,
    from === 0 ? MOST_FILES + 1 : 0,
    MOST_BYTES,
  ];
  const argv = [
    'sh',
    '-c',
    script,
    'sh',
    `refs/remotes/origin/${base}`,
    ...limits.map(String),
    path,
    ...gitCommand(binary, root),
  ] as const;
  const result = await machine.run({ argv, cwd: root, env: UNATTENDED, timeoutMs: TIMEOUT_MS });
  if (result.outcome !== 'exited' || result.code !== 0) {
    const failure = result.outcome === 'exited' ? { ...result, stdout: '' } : result;
    throw new Error(describeFailure(`git diff against origin/${base}`, failure, { timeoutMs: TIMEOUT_MS }));
  }
  const printed = result.stdout.trimEnd().split('\n');
  const listed = printed.splice(0, printed.indexOf('-') + 1).slice(0, -1);
  // The closing dot has a line of its own unless the limit on bytes cut one short.
  const isCutShort = printed.pop() !== '.' || Buffer.byteLength(printed.join('\n')) >= MOST_BYTES - 1;
  const lines = printed.slice(lead, lead + PAGE_LINES);
  const isInKey = printed
    .slice(0, lead)
    .findLast((line) => /PRIVATE KEY-----/.test(line))
    ?.includes('BEGIN');
  const shortened = lines.map((line) => (line.length > LONGEST_LINE ? maskedStart(line, LONGEST_LINE, mask) : line));
  return {
    base,
    files: listed.slice(0, MOST_FILES).map((line) => readFile(mask(line))),
    hasMoreFiles: listed.length > MOST_FILES,
    patch: mask([...(isInKey ? [KEY_START] : []), ...shortened].join('\n')),
    next: isCutShort || printed.length > lead + PAGE_LINES ? from + lines.length : null,
  };
}

function readFile(line: string): DiffPage['files'][number] {
  const [added, removed, name = ''] = line.split('\t');
  const count = (text: string | undefined): number | null => (/^\d+$/.test(text ?? '') ? Number(text) : null);
  // Git quotes an odd name as C would, which JSON reads too, short of octal escapes.
  const [unquoted] = name.startsWith('"') ? parseJsonLine(name) : [];
  return { path: String(unquoted ?? name), added: count(added), removed: count(removed) };
}
