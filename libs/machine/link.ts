import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { z } from 'zod';
import { type Command, type CommandResult, commandSchema, type Machine, resultSchema } from './machine.ts';

// Commands and results cross a socket as JSON lines, so no secret reaches a process list or a disk.
const requestSchema = z.object({ id: z.number(), command: commandSchema });
const answerSchema = z.object({ id: z.number(), result: resultSchema });

// Not an exit code: git's callers would read one as an answer.
const LOST: CommandResult = { outcome: 'not-started', error: 'the process that runs commands on the host went away' };

/** The machine's end. Commands run side by side, and keep their time limits if the other end leaves. */
export function serveMachine(socket: Socket, machine: Machine): void {
  readLines(socket, requestSchema, async ({ id, command }) => {
    writeLine(socket, { id, result: await machine.run(command) });
  });
}

/** The other end. */
export function linkedMachine(socket: Socket): Machine {
  const waiting = new Map<number, (result: CommandResult) => void>();
  let lastId = 0;
  readLines(socket, answerSchema, ({ id, result }) => {
    waiting.get(id)?.(result);
    waiting.delete(id);
  });
  socket.once('close', () => {
    for (const settle of waiting.values()) settle(LOST);
  });
  return {
    run(command: Command): Promise<CommandResult> {
      if (socket.destroyed) return Promise.resolve(LOST);
      const id = ++lastId;
      writeLine(socket, { id, command });
      return new Promise((resolve) => waiting.set(id, resolve));
    },
  };
}

function writeLine(socket: Socket, value: object): void {
  // JSON leaves these two as they are, and newer versions of Node end a line at them.
  const line = JSON.stringify(value).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029');
  socket.write(`${line}\n`);
}

function readLines<Line>(socket: Socket, schema: z.ZodType<Line>, take: (line: Line) => unknown): void {
  socket.on('error', () => {});
  createInterface({ input: socket })
    .on('error', () => {})
    .on('line', (line) => {
      try {
        take(schema.parse(JSON.parse(line)));
      } catch {
        // Half a line, from a process that was killed.
        socket.destroy();
      }
    });
}
