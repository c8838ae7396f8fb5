import { type ClientOptions, ControlClient, type TmuxResult } from './control-client.ts';

export interface Tmux {
  /** Only a spawn passes `startServer`: a look at a server that is not there must not create one. */
  run(commands: string, options?: { startServer?: boolean }): Promise<TmuxResult>;
  close(): void;
}

/** Keeps one control client attached, and attaches again when it has gone. */
export function connectTmux(options: ClientOptions & { mayStartServer: boolean }): Tmux {
  let client: ControlClient | undefined;
  return {
    async run(commands, { startServer = false } = {}): Promise<TmuxResult> {
      const mayStart = startServer && options.mayStartServer;
      for (;;) {
        const isOurs = !client || client.isOver;
        const current = client && !isOurs ? client : new ControlClient(options, mayStart, client);
        client = current;
        const attached = await current.attached;
        // `refused` here is an error in the user's tmux.conf, which does not stop the client.
        if (attached.outcome === 'ok' || attached.outcome === 'refused') return current.run(commands);
        if (isOurs || !mayStart || attached.outcome !== 'no-server') return attached;
      }
    },
    close: () => client?.close(),
  };
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: control bytes are what must be escaped
const SPECIAL = /[\\"$~\x00-\x1f\x7f]/g;

/** One word for tmux's command parser, whatever it holds. NUL, which tmux cannot carry, is dropped. */
export function quote(text: string): string {
  const escaped = text.replace(SPECIAL, (character) =>
    character === '\0' ? '' : `\\${character.charCodeAt(0).toString(8).padStart(3, '0')}`,
  );
  return `"${escaped}"`;
}

/** A bare name would also match by prefix: `loop-1` finds `loop-15`. */
export function exactTarget(sessionName: string): string {
  return quote(`=${sessionName}:`);
}

/** A tmux format that is true when all of these are. */
export function allOf(...conditions: [string, ...string[]]): string {
  return conditions.reduce((all, condition) => `#{&&:${all},${condition}}`);
}

/** `value` must be free of `,`, `#` and `}`. */
export function equals(variable: string, value: string | number): string {
  return `#{==:#{${variable}},${value}}`;
}
