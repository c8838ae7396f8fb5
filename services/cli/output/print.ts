import type { ActionOutcome } from '../../../libs/api/requests.ts';

/** Nothing that others wrote may move the operator's cursor or retitle their terminal. */
function printable(text: string): string {
  return text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]+/gu, ' ');
}

export function printTable(rows: readonly (readonly string[])[]): void {
  const cells = rows.map((row) => row.map(printable));
  const widths: number[] = [];
  for (const row of cells)
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  const lines = cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
  console.log(lines.join('\n'));
}

export function printJson(value: unknown): void {
  console.log(safeJson(value, 2));
}

/** JSON itself leaves these control characters as they are. */
export function safeJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(
    /[\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export function printLine(text: string): void {
  console.log(printable(text));
}

export function printOutcome({ exitCode, messages }: ActionOutcome): void {
  for (const { stream, text } of messages) (stream === 'out' ? console.log : console.error)(printable(text));
  process.exitCode = exitCode;
}
