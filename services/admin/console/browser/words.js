import { h } from './dom.js';

const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
];

export const count = (number, noun) => `${number} ${noun}${number === 1 ? '' : 's'}`;

export const shortRef = (ref) => ref.replace(/^github:/, '');

export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Our own sentences mark commands with backticks. */
export const withCode = (text) => text.split('`').map((part, index) => (index % 2 ? h('code', part) : part));

export function ago(time) {
  const date = new Date(time);
  const age = Date.now() - date;
  const [unit, length] = UNITS.find(([, each]) => age >= each) ?? [];
  const text = unit ? `${count(Math.floor(age / length), unit)} ago` : 'just now';
  return h('time', { dateTime: time, title: date.toLocaleString() }, text);
}
