import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join, relative, resolve } from 'node:path';

const { O_RDONLY, O_WRONLY, O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;
const MOST_BYTES = 8 * 2 ** 20;
const MOST_NAMES = 10_000;
const MOST_BYTES_COPIED = 2 ** 30;
const MOST_DEPTH = 6;

/**
 * A folder that an agent can write, and the only way in which we read, write or remove what is in it.
 * The root is ours. Below it no link is followed, only plain files are read, and every read has a limit.
 * Paths are relative to the root, or absolute and inside it.
 */
export class AgentFolder {
  constructor(readonly root: string) {}

  /** None if it is missing. Throws if it is not a real folder. */
  names(path: string): string[] {
    try {
      return this.#inFolder(this.#steps(path), 'find', namesIn);
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return [];
      throw error;
    }
  }

  /** As `names`, for where a reason is of no use. */
  list(path: string): string[] {
    return attempt(() => this.names(path)) ?? [];
  }

  /** The paths of the plain files in a folder and in those below it, up to a limit. */
  filesUnder(path: string): string[] {
    const found: string[] = [];
    let seen = 0;
    const walk = (folder: string, depth: number): void => {
      for (const inner of this.list(folder).map((name) => join(folder, name))) {
        if (++seen > MOST_NAMES) return;
        const stats = this.entry(inner);
        if (stats?.isFile()) found.push(inner);
        else if (stats?.isDirectory() && depth < MOST_DEPTH) walk(inner, depth + 1);
      }
    };
    walk(path, 1);
    return found;
  }

  /** What has that name, be it a link. Undefined if nothing has, or the way there is not of real folders. */
  entry(path: string): fs.Stats | undefined {
    return attempt(() => this.#atName(path, (name) => fs.lstatSync(name)));
  }

  /** Undefined unless it is a plain file. */
  stat(path: string): fs.Stats | undefined {
    return attempt(() => this.#inFile(path, (_, stats) => stats));
  }

  /** Undefined if it is missing. Throws if it is not a plain file, or too large. */
  read(path: string): Buffer | undefined {
    try {
      return this.#inFile(path, (file, { size }) => {
        if (size > MOST_BYTES) throw new Error(`it is larger than ${MOST_BYTES / 2 ** 20} MiB`);
        return readAt(file, 0, size);
      });
    } catch (error) {
      if (codeOf(error) === 'ENOENT') return undefined;
      throw error;
    }
  }

  /** Undefined unless it can be read and is JSON. */
  readJson(path: string): unknown {
    return attempt(() => JSON.parse(String(this.read(path))));
  }

  /** As much as can be read of it. A negative `start` counts from the end. */
  readPart(path: string, start: number, length: number): Buffer {
    const read = (file: number, { size }: fs.Stats): Buffer => {
      const from = start < 0 ? Math.max(size + start, 0) : Math.min(start, size);
      return readAt(file, from, Math.min(length, size - from, MOST_BYTES));
    };
    return attempt(() => this.#inFile(path, read)) ?? Buffer.alloc(0);
  }

  /** Throws if something else is in the way, unless told to replace that. */
  makeFolder(path: string, how: 'make' | 'replace' = 'make'): void {
    this.#inFolder(this.#steps(path), how, () => {});
  }

  /** Puts a file in place in one step. Its folder must exist. */
  write(path: string, content: string | Buffer, mode: number = 0o600): void {
    this.#put(path, mode, (file) => fs.writeFileSync(file, content));
  }

  /** Puts a file or a link in place of whatever is there, or in the way. */
  replace(path: string, content: string | Buffer | { linkTo: string }, mode?: number): void {
    this.makeFolder(dirname(path), 'replace');
    if (typeof content === 'object' && 'linkTo' in content) {
      this.remove(path);
      this.#atName(path, (name) => fs.symlinkSync(content.linkTo, name));
      return;
    }
    if (this.entry(path)?.isDirectory()) this.remove(path);
    this.write(path, content, mode);
  }

  /** Copies a plain file from another folder. */
  copy(source: AgentFolder, from: string, path: string): void {
    source.#inFile(from, (file, { size }) => {
      if (size > MOST_BYTES_COPIED) throw new Error(`${path} is too large to copy`);
      this.makeFolder(dirname(path), 'replace');
      this.#put(path, 0o600, (draft) => {
        for (let at = 0; at < size; at += MOST_BYTES)
          fs.writeFileSync(draft, readAt(file, at, Math.min(MOST_BYTES, size - at)));
      });
    });
  }

  /** Sends an empty line to whoever reads that named pipe. It never waits, and writes to nothing else. */
  ring(path: string): void {
    const send = (name: string): void => {
      if (!fs.lstatSync(name).isFIFO()) return;
      const pipe = fs.openSync(name, O_WRONLY | O_NOFOLLOW | O_NONBLOCK);
      try {
        if (fs.fstatSync(pipe).isFIFO()) fs.writeSync(pipe, '\n');
      } finally {
        fs.closeSync(pipe);
      }
    };
    attempt(() => this.#atName(path, send));
  }

  move(from: string, to: string): void {
    this.#atName(from, (source) => this.#atName(to, (target) => fs.renameSync(source, target)));
  }

  /** Removes it, with all that it holds, as far as it can. A link goes, and what it leads to stays. */
  remove(path: string): void {
    attempt(() => this.#atName(path, removeAll));
  }

  removeIfEmpty(path: string): void {
    attempt(() => this.#atName(path, fs.rmdirSync));
  }

  #put(path: string, mode: number, fill: (file: number) => void): void {
    this.#atName(path, (name) => {
      const draft = join(dirname(name), `.${randomBytes(6).toString('hex')}`);
      const file = fs.openSync(draft, 'wx', mode);
      try {
        fill(file);
        fs.renameSync(draft, name);
      } finally {
        fs.closeSync(file);
        attempt(() => fs.unlinkSync(draft));
      }
    });
  }

  #steps(path: string): string[] {
    const from = (root: string): string[] => relative(root, resolve(root, path)).split('/').filter(Boolean);
    // An agent may name its files by the root's real path.
    const steps = from(this.root)[0] === '..' ? from(fs.realpathSync(this.root)) : from(this.root);
    if (steps[0] === '..') throw new Error(`${path} is outside ${this.root}`);
    return steps;
  }

  #inFolder<Result>(steps: string[], how: 'find' | 'make' | 'replace', use: (folder: string) => Result): Result {
    const descend = (folder: string, depth: number): Result => {
      const step = steps[depth];
      if (step === undefined) return use(folder);
      const next = join(folder, step);
      const found = fs.lstatSync(next, { throwIfNoEntry: false });
      if (found && !found.isDirectory()) {
        if (how !== 'replace') throw new Error(`${join(this.root, ...steps.slice(0, depth + 1))} is not a real folder`);
        fs.unlinkSync(next);
      }
      if (how !== 'find' && !found?.isDirectory()) fs.mkdirSync(next);
      return holding(next, (held) => descend(held, depth + 1));
    };
    return descend(this.root, 0);
  }

  #atName<Result>(path: string, use: (name: string) => Result): Result {
    const steps = this.#steps(path);
    const last = steps.pop();
    if (!last) throw new Error(`${path} names nothing in ${this.root}`);
    return this.#inFolder(steps, 'find', (folder) => use(join(folder, last)));
  }

  #inFile<Result>(path: string, use: (file: number, stats: fs.Stats) => Result): Result {
    return this.#atName(path, (name) => {
      if (!fs.lstatSync(name).isFile()) throw new Error('it is not a plain file');
      // It may have become a link or a pipe since.
      const file = fs.openSync(name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
      try {
        const stats = fs.fstatSync(file);
        if (!stats.isFile()) throw new Error('it is not a plain file');
        return use(file, stats);
      } finally {
        fs.closeSync(file);
      }
    });
  }
}

/** Names a folder by its descriptor, so that swapping it for a link meanwhile changes nothing. Only Linux confines agents. */
function holding<Result>(folder: string, use: (held: string) => Result): Result {
  const descriptor = fs.openSync(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  try {
    return use(process.platform === 'linux' ? `/proc/self/fd/${descriptor}` : folder);
  } finally {
    fs.closeSync(descriptor);
  }
}

function namesIn(folder: string): string[] {
  const listing = fs.opendirSync(folder);
  const names: string[] = [];
  try {
    for (let entry = listing.readSync(); entry && names.length < MOST_NAMES; entry = listing.readSync())
      names.push(entry.name);
    return names.sort();
  } finally {
    listing.closeSync();
  }
}

function removeAll(name: string): void {
  if (!fs.lstatSync(name).isDirectory()) {
    fs.unlinkSync(name);
    return;
  }
  holding(name, (folder) => {
    // Some caches are made read-only.
    fs.chmodSync(folder, 0o700);
    for (const entry of namesIn(folder)) removeAll(join(folder, entry));
  });
  fs.rmdirSync(name);
}

function readAt(file: number, start: number, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  return buffer.subarray(0, fs.readSync(file, buffer, 0, length, start));
}

function attempt<Result>(act: () => Result): Result | undefined {
  try {
    return act();
  } catch {
    return undefined;
  }
}

function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}
