import type { GateFinding } from '../../domain/process/policy.ts';

export function formatFinding({ file, line, message }: GateFinding): string {
  return `${file}${line === undefined ? '' : `:${line}`}: ${message}`;
}
