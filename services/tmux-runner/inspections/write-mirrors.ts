import { lstat, mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import type { Walked } from '../../../libs/domain/process/state.ts';
import { EXECUTION_LOG_FILE, withPhase } from '../../../libs/process/mirror/execution-log.ts';
import { GRAPH_STATE_FILE, graphStateText } from '../../../libs/process/mirror/graph-state.ts';
import { decodeText } from '../../../libs/text/decode.ts';
import { unlessMissing } from '../checkout/directories.ts';

/** A repository can hold links that lead anywhere, so none is followed. */
export async function writeMirrors(root: string, { state, policy, phase }: Walked): Promise<void> {
  let folder = root;
  for (const name of [...policy.specDir.split('/'), state.id].filter(Boolean)) {
    folder = join(folder, name);
    const found = await unlessMissing(lstat(folder));
    if (!found) await mkdir(folder);
    else if (name === '..' || !found.isDirectory()) throw new Error(`${folder} is not a folder inside the checkout`);
  }
  await rewrite(join(folder, EXECUTION_LOG_FILE), (log) => withPhase(log, phase));
  await rewrite(join(folder, GRAPH_STATE_FILE), () => graphStateText(state));
}

async function rewrite(file: string, change: (text: string | undefined) => string): Promise<void> {
  const found = await unlessMissing(lstat(file));
  if (found && !found.isFile()) throw new Error(`${file} is not a plain file`);
  const before = found && decodeText(await readFile(file));
  const after = change(before);
  if (after !== before) await writeFileAtomic(file, after);
}
