import { hashOf, type Snapshot } from './snapshot.ts';

/** A snapshot whose hashes can be changed one field at a time. */
export class Draft {
  readonly #data: Snapshot;
  readonly #hashes = new Map<string, Map<string, string>>();

  constructor(data: Snapshot) {
    this.#data = { ...data };
  }

  keysFrom(prefix: string): string[] {
    return Object.keys(this.#data).filter((key) => key.startsWith(prefix));
  }

  hash(key: string): Map<string, string> {
    const hash = this.#hashes.get(key) ?? hashOf(this.#data, key);
    this.#hashes.set(key, hash);
    return hash;
  }

  setField(key: string, field: string, value: string | undefined): void {
    if (value === undefined) this.hash(key).delete(field);
    else this.hash(key).set(field, value);
  }

  list(key: string): string[] {
    return this.#data[key]?.words ?? [];
  }

  setList(key: string, words: string[]): void {
    this.#data[key] = { ...this.#data[key], type: 'list', words };
  }

  setSorted(key: string, words: string[]): void {
    this.#data[key] = { type: 'zset', words };
  }

  finish(): Snapshot {
    for (const [key, hash] of this.#hashes)
      this.#data[key] = { ...this.#data[key], type: 'hash', words: [...hash].flat() };
    return this.#data;
  }
}
