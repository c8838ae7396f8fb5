import { randomBytes } from 'node:crypto';
import { execa } from 'execa';
import { socketFlags } from '../../../libs/domain/notice.ts';

export type TmuxResult =
  | { outcome: 'ok'; lines: string[] }
  | { outcome: 'refused'; error: string }
  | { outcome: 'no-server' }
  /** No answer. The commands may or may not have run. */
  | { outcome: 'unknown'; error: string; isSilence?: true };

export interface ClientOptions {
  binary: string;
  socket: string | undefined;
  timeoutMs: number;
  /** Becomes the environment of a server that this client starts. */
  env: NodeJS.ProcessEnv;
}

interface Request {
  endMark: string;
  lines: string[];
  errors: string[];
  settle(result: TmuxResult): void;
}

const NO_SERVER = /^(no server running on |error connecting to .*\((No such file or directory|Connection refused)\))/m;

const PROCESS_OPTIONS = { extendEnv: false, cwd: '/', buffer: false, reject: false, detached: true } as const;

const SESSION_PREFIX = '_the-loop-';
const LEFT_BEHIND = `#{&&:#{m:${SESSION_PREFIX}????????,#{session_name}},#{==:#{session_attached},0}}`;

/** A line means that the client has ended. None means that we were killed, and it may wait for ever to hand us a reply. */
const AFTER_CLIENT = 'read -r _ || kill "$0"; exec "$@"';

/**
 * One `tmux -C` process, attached to an empty session of its own that goes when it does. A command costs a
 * fraction of a process start, has no 16 KB limit, and shows in no process list.
 */
export class ControlClient {
  readonly attached: Promise<TmuxResult>;
  #isOver = false;
  #sent = 0;
  readonly #session = `${SESSION_PREFIX}${randomBytes(4).toString('hex')}`;
  readonly #requests: Request[] = [];
  readonly #timeoutMs: number;
  readonly #exited: Promise<void>;
  #write: (text: string) => void = () => {};
  #kill: () => void = () => {};

  constructor(options: ClientOptions, mayStartServer: boolean, predecessor?: ControlClient) {
    this.#timeoutMs = options.timeoutMs;
    this.attached = this.#expect('attached');
    this.#exited = this.#attachInTurn(options, mayStartServer, predecessor);
    void this.attached.then(() => this.#removeLeftovers());
  }

  get isOver(): boolean {
    return this.#isOver;
  }

  /** Runs one line of tmux commands. A failing command skips the rest of the line. */
  run(commands: string): Promise<TmuxResult> {
    if (this.#isOver) return Promise.resolve({ outcome: 'unknown', error: 'the tmux server went away' });
    const name = String(++this.#sent);
    const result = this.#expect(name);
    // A line yields an unknown number of blocks, so a second line marks its end.
    this.#write(`${commands}\nlist-panes -t =${this.#session}: -F ${this.#session}/${name}\n`);
    return result;
  }

  close(): void {
    this.#end({ outcome: 'unknown', error: 'the runner is stopping' });
  }

  /**
   * tmux (3.3a and 3.6a alike) crashes, with every agent in it, if it has news for a control client that is still
   * connecting. A stalled server would meet our last client's exit and our next one's greeting at once. So the last
   * one goes first, and then the server must answer a plain client.
   */
  async #attachInTurn(options: ClientOptions, mayStartServer: boolean, predecessor?: ControlClient): Promise<void> {
    if (predecessor) await predecessor.#exited;
    if (!this.#isOver) await this.#knock(options);
    if (!this.#isOver) await this.#attach(options, mayStartServer);
  }

  /** Any ending will do: the control client finds out what is wrong. */
  async #knock({ binary, socket, env }: ClientOptions): Promise<void> {
    const child = execa(binary, [...socketFlags(socket), '-N', 'list-sessions'], {
      ...PROCESS_OPTIONS,
      env,
      stdio: 'ignore',
    });
    this.#kill = () => child.kill();
    await child;
  }

  /** A container's end leaves no process to remove its runner's session. */
  async #removeLeftovers(): Promise<void> {
    const listed = await this.run(`list-sessions -f "${LEFT_BEHIND}" -F "#{session_id}"`);
    for (const id of listed.outcome === 'ok' ? listed.lines : []) await this.run(`kill-session -t '${id}'`);
  }

  /** Resolves when the process and its session are gone. */
  async #attach({ binary, socket, env }: ClientOptions, mayStartServer: boolean): Promise<void> {
    const ownOption = (...setting: string[]): string[] => [';', 'set-option', '-t', `=${this.#session}:`, ...setting];
    const child = execa(
      binary,
      [
        ...socketFlags(socket),
        ...(mayStartServer ? [] : ['-N']),
        // -E, or what this session runs would lose the server's SSH_AUTH_SOCK for want of ours.
        ...['-u', '-C', 'new-session', '-E', '-s', this.#session, '--', 'cat', '-'],
        // With this on, tmux (3.2a to 3.6a) crashes, with every agent, if any client comes or goes while ours is leaving.
        ...ownOption('destroy-unattached', 'off'),
        ...ownOption('detach-on-destroy', 'on'),
        ...[';', 'list-panes', '-t', `=${this.#session}:`, '-F', `${this.#session}/attached`],
      ],
      { ...PROCESS_OPTIONS, env },
    );
    let stderr = '';
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      stderr += text;
    });
    child.stdout.setEncoding('utf8').on(
      'data',
      blockReader((block) => this.#take(block)),
    );
    child.stdin.on('error', () => {});
    this.#write = (text) => child.stdin.write(text);
    this.#kill = () => {
      child.stdin.end();
      child.kill();
    };
    const removal = [binary, ...socketFlags(socket), '-N', 'kill-session', '-t', `=${this.#session}`];
    const cleaner = execa('/bin/sh', ['-c', AFTER_CLIENT, String(child.pid), ...removal], {
      ...PROCESS_OPTIONS,
      env,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    cleaner.unref();
    await new Promise<void>((resolve) => {
      void child.then(({ originalMessage }) => {
        const error = stderr.trim() || originalMessage || this.#requests[0]?.errors[0] || 'the tmux server went away';
        this.#end(NO_SERVER.test(stderr) ? { outcome: 'no-server' } : { outcome: 'unknown', error });
        resolve();
      });
      // The server holds our pipes too, so a frozen one would keep them open past the client's exit.
      child.once('exit', () => {
        this.#isOver = true;
        resolve();
      });
    });
    cleaner.stdin.on('error', () => {}).end('\n');
    await cleaner;
  }

  #expect(name: string): Promise<TmuxResult> {
    return new Promise((resolve) => {
      const error = `tmux did not answer within ${this.#timeoutMs / 1000} s`;
      const timer = setTimeout(() => this.#end({ outcome: 'unknown', error, isSilence: true }), this.#timeoutMs);
      const settle = (result: TmuxResult): void => {
        clearTimeout(timer);
        resolve(result);
      };
      this.#requests.push({ endMark: `${this.#session}/${name}`, lines: [], errors: [], settle });
    });
  }

  #take({ failed, lines }: Block): void {
    const [request] = this.#requests;
    if (!request) return;
    if (lines[0] !== request.endMark) {
      (failed ? request.errors : request.lines).push(...lines);
      return;
    }
    this.#requests.shift();
    const { errors } = request;
    request.settle(
      errors.length > 0 ? { outcome: 'refused', error: errors.join('; ') } : { outcome: 'ok', lines: request.lines },
    );
  }

  #end(result: TmuxResult): void {
    this.#isOver = true;
    this.#kill();
    for (const request of this.#requests.splice(0)) request.settle(result);
  }
}

interface Block {
  failed: boolean;
  lines: string[];
}

/** Cuts control-mode output into one block for each command, and drops the notifications between them. */
export function blockReader(onBlock: (block: Block) => void): (chunk: string) => void {
  let partial = '';
  let open: { stamp: string; lines: string[] } | undefined;
  return (chunk) => {
    const lines = (partial + chunk).split('\n');
    partial = lines.pop() ?? '';
    for (const line of lines) {
      if (!open) {
        if (line.startsWith('%begin ')) open = { stamp: line.slice('%begin '.length), lines: [] };
      } else if (line === `%end ${open.stamp}` || line === `%error ${open.stamp}`) {
        // Only the matching stamp ends a block, since a captured pane can show anything.
        onBlock({ failed: line.startsWith('%error'), lines: open.lines });
        open = undefined;
      } else open.lines.push(line);
    }
  };
}
