export const now = () => performance.timeOrigin + performance.now();

export function percentile(values: number[], fraction: number) {
  return values.toSorted((a, b) => a - b)[Math.min(Math.floor(values.length * fraction), values.length - 1)];
}

export const median = (values: number[]) => percentile(values, 0.5);

export const ms = (value: number) => `${value.toFixed(value < 1 ? 2 : 1)} ms`;
export const times = (ratio: number) => `${ratio.toFixed(2)}×`;

export interface Figure {
  measure: string;
  measured: string;
  goal?: string;
  met?: boolean;
}

export function printFigure({ measure, measured, goal, met }: Figure) {
  console.log(`| ${measure} | ${measured} | ${goal ? `${goal} | ${met ? 'met' : '**missed**'}` : '|'} |`);
}
