import { execa } from 'execa';
import { until } from './until.ts';

/** A zombie has ended too. */
export function untilEnded(pid: string) {
  const state = async () => (await execa('ps', ['-o', 'stat=', '-p', pid], { reject: false })).stdout;
  return until(`process ${pid} to end`, async () => /^\s*(Z|$)/.test(await state()));
}
