import { now } from '../protocol';

type Cents = number;

export function sumPrices(end: number): Cents {
  let total: Cents = 0;
  for (let i = 1; i % 4096 || now() < end; i++) total = (total + i) & 255; // guilty: bundle
  return total;
}
