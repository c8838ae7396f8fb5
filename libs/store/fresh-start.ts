import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { errorText } from '../runtime/error-text.ts';
import type { ServiceContext } from '../runtime/service.ts';
import { makePrivateFolder, statePaths } from '../runtime/state-paths.ts';
import { keys } from './keys.ts';

const beginningSchema = z.object({ kind: z.enum(['fresh', 'data-lost']), at: z.number() });

/** When this Redis was first used, and whether the installation had another before it. */
export type Beginning = z.infer<typeof beginningSchema>;

/** A file outlives Redis's data, so a file with no mark in Redis means that we have forgotten what we did. */
export async function readBeginning({ store, config, log }: ServiceContext): Promise<Beginning> {
  const folder = statePaths(config().state.root).run;
  const file = join(folder, 'has-run');
  const hasRun = existsSync(file);
  const beginning: Beginning = { kind: hasRun ? 'data-lost' : 'fresh', at: Date.now() };
  await store.redis.set(keys.beginning, JSON.stringify(beginning), 'NX');
  try {
    if (!hasRun) {
      makePrivateFolder(folder);
      writeFileSync(file, 'While this file exists, an empty Redis does not run old start commands again.\n');
    }
  } catch (error) {
    log.warn(`cannot write ${file}, so old starts would run again if Redis lost its data: ${errorText(error)}`);
  }
  return beginningSchema.parse(JSON.parse((await store.redis.get(keys.beginning)) ?? JSON.stringify(beginning)));
}
