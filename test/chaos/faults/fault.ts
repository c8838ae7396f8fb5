import type { Scene } from '../scene.ts';

export const OUTAGE_MS = 1000;

export interface Fault {
  /** What it harms, or needs to be well. Two faults that share any of these never strike together. */
  parts: string[];
  /** It sits out one of the product's time limits. */
  isSlow?: true;
  endsTmux?: true;
  /** Does harm, and returns how to end it. Work must then resume. */
  inflict(scene: Scene): Promise<() => unknown>;
}
