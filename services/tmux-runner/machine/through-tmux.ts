import { once } from 'node:events';
import { readFile, rm } from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import { linkedMachine } from '../../../libs/machine/link.ts';
import type { Command, CommandResult, Machine } from '../../../libs/machine/machine.ts';
import { errorText } from '../../../libs/text/error-text.ts';
import { shellWord } from '../../../libs/text/escape.ts';
import type { Tmux } from '../tmux/tmux.ts';
import { quote } from '../tmux/tmux.ts';

export interface Options {
  tmux: Tmux;
  /** Runs `the-loop` on the host. */
  command: readonly string[];
  /** Where the host's end calls back. The same path on both sides, in a private folder. */
  socketPath: string;
  /** Variables of the tmux server that commands must not get. */
  withheld: readonly string[];
}

const CALL_BACK_MS = 30_000;
/** Then the host's end exits, and the next one has the environment of whichever server is running. */
const IDLE_MS = 15_000;

/** Runs commands outside our container, in a process that the host's tmux server starts for us. */
export function machineThroughTmux(options: Options): Machine & { close(): void } {
  let link: Promise<{ socket: Socket; machine: Machine }> | undefined;
  let running = 0;
  let idle: NodeJS.Timeout | undefined;

  function close(): void {
    clearTimeout(idle);
    link?.then(({ socket }) => socket.destroy()).catch(() => {});
    link = undefined;
  }

  function open(): NonNullable<typeof link> {
    const opened = callBack(options).then((socket) => ({ socket, machine: linkedMachine(socket) }));
    const forget = (): void => {
      if (link === opened) link = undefined;
    };
    opened.then(({ socket }) => socket.once('close', forget), forget);
    return opened;
  }

  return {
    close,
    async run(command: Command): Promise<CommandResult> {
      clearTimeout(idle);
      running++;
      try {
        link ??= open();
        return await (await link).machine.run(command);
      } catch (error) {
        return { outcome: 'not-started', error: errorText(error) };
      } finally {
        if (--running === 0) idle = setTimeout(close, IDLE_MS).unref();
      }
    },
  };
}

async function callBack({ tmux, command, socketPath, withheld }: Options): Promise<Socket> {
  const errorFile = `${socketPath}.errors`;
  await rm(socketPath, { force: true });
  const server = createServer();
  try {
    await once(server.listen(socketPath), 'listening');
    const called = once(server, 'connection', { signal: AbortSignal.timeout(CALL_BACK_MS) }).catch(() => []);
    const words = [...command, 'on-host', 'serve', socketPath, ...withheld].map(shellWord).join(' ');
    // The shell ends at once and says nothing: tmux would show any output, or a failure, in somebody's pane.
    const line = `exec >/dev/null 2>&1; cd /; ${words} </dev/null 2>${shellWord(errorFile)} &`;
    const started = await tmux.run(`run-shell -b ${quote(line.replaceAll('#', '##'))}`);
    if (started.outcome !== 'ok')
      throw new Error('error' in started ? started.error : "the host's tmux server is away");
    const [socket] = await called;
    if (socket) return socket;
    const errors = await readFile(errorFile, 'utf8').catch(() => '');
    throw new Error(`${command.join(' ')} did not start on the host: ${errors.trim().slice(-300) || 'no answer'}`);
  } finally {
    server.close();
    await rm(errorFile, { force: true });
  }
}
