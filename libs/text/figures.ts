// The command line and the console write a figure the same way.

/** No cost is ever assumed, so none is not zero. */
export function dollars(amount: number | null | undefined): string {
  return amount ? `$${amount.toFixed(amount < 0.01 ? 4 : 2)}` : '-';
}

export function duration(seconds: number): string {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}
