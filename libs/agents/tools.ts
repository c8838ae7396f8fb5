/** The name under which agents know the server of our verbs, which `the-loop mcp` runs. */
export const TOOL_SERVER = 'the_loop';

/** All that it needs of an agent's environment. */
export const TOOL_VARIABLES = ['THE_LOOP_WORK_ITEM', 'THE_LOOP_SESSION_TOKEN', 'THE_LOOP_API_URL'];

/** The value that an agent's arguments give last to one of these flags, in any form that they allow. */
export function valueOfFlag(args: readonly string[], ...flags: string[]): string | undefined {
  const values = args.flatMap((arg, at) => {
    if (flags.includes(arg)) return args[at + 1] ?? '';
    const flag = flags.find((each) => arg.startsWith(each.startsWith('--') ? `${each}=` : each));
    return flag ? arg.slice(flag.length).replace(/^=/, '') : [];
  });
  return values.at(-1);
}
