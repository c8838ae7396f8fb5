import { stripVTControlCharacters } from 'node:util';
import type { HostResult } from '../../../libs/machine/host.ts';

export function describeFailure(
  command: string,
  result: HostResult,
  { timeoutMs, secret }: { timeoutMs: number; secret?: string },
): string {
  if (result.outcome === 'timed-out') return `${command} timed out after ${timeoutMs / 1000} s`;
  // Before any cut, which could otherwise leave part of the secret standing.
  const hidden = (text: string): string => (secret ? text.replaceAll(secret, '***') : text);
  if (result.outcome === 'not-started') return `${command} could not start: ${hidden(result.error)}`;
  const said = [result.stdout, result.stderr].map(hidden).map(lastLines).filter(Boolean).join('\n');
  return `${command} exited with ${result.code}${said && `: ${said}`}`;
}

function lastLines(output: string): string {
  return stripVTControlCharacters(output.trim().slice(-800)).split('\n').slice(-8).join('\n');
}
