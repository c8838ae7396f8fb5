import { existsSync, readFileSync, readlinkSync } from 'node:fs';

/** Names a process alike inside and outside its sandbox: its pid namespace, its pid there, and when it started. */
export function identityOf(pid) {
  if (!existsSync('/proc/self/status')) return String(pid === 'self' ? process.pid : pid);
  try {
    const innermost = /^NSpid:.*\s(\d+)$/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1];
    const startedAt = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ')[19];
    return `${readlinkSync(`/proc/${pid}/ns/pid`)} ${innermost} ${startedAt}`;
  } catch {
    return undefined;
  }
}
