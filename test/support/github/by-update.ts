import type { Listing } from './routes/paging.ts';

/** Comments by id, also kept in the order of their last update, so that a page costs the same however many there are. */
export class ByUpdate<Item extends { id: number; updatedAt: string }> extends Map<number, Item> {
  readonly #oldestFirst: Item[] = [];

  /** Call it again after a change of `updatedAt`. */
  override set(id: number, item: Item): this {
    this.delete(id);
    const before = this.#oldestFirst.findLastIndex(
      ({ updatedAt, id: other }) => updatedAt < item.updatedAt || (updatedAt === item.updatedAt && other < id),
    );
    this.#oldestFirst.splice(before + 1, 0, item);
    return super.set(id, item);
  }

  override delete(id: number): boolean {
    const item = this.get(id);
    if (item) this.#oldestFirst.splice(this.#oldestFirst.lastIndexOf(item), 1);
    return super.delete(id);
  }

  latestFirst(): Listing<Item> {
    const { length } = this.#oldestFirst;
    const fromEnd = (count: number) => Math.max(length - count, 0);
    return { length, slice: (start, end) => this.#oldestFirst.slice(fromEnd(end), fromEnd(start)).reverse() };
  }
}
