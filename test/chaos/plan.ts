import { FAULTS } from './faults/all.ts';
import type { Random } from './random.ts';

/** Deals `count` faults, the whole deck before any comes again, into rounds of up to `together` that strike at once. */
export function dealRounds(deck: string[], count: number, together: number, random: Random): string[][] {
  const rounds: string[][] = [];
  for (let left = count; left > 0; left -= deck.length) {
    const deal: string[][] = [];
    const hand = random.shuffle(deck).slice(0, left);
    for (const name of hand.sort((a, b) => precedence(b) - precedence(a))) {
      const open = deal.filter((names) => names.length < together && names.every((other) => areApart(name, other)));
      // A round lasts as long as its slowest fault, which would also hide how soon the others are got over.
      const round = open.find(([first]) => FAULTS[first].isSlow === FAULTS[name].isSlow) ?? open[0];
      if (round) round.push(name);
      else deal.push([name]);
    }
    rounds.push(...random.shuffle(deal));
  }
  return rounds;
}

/** The slow ones find their rounds first, and then those that few others go with. */
function precedence(name: string): number {
  return (FAULTS[name].isSlow ? 100 : 0) + FAULTS[name].parts.length;
}

function areApart(first: string, second: string): boolean {
  return !FAULTS[first].parts.some((part) => FAULTS[second].parts.includes(part));
}
