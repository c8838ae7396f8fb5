// A classic BPF program for seccomp. bubblewrap's own guard, --new-session, would cut the agent off from resizes.

/** By audit architecture. A 64-bit process can make the 32-bit calls too. */
const SYSTEM_CALLS = [
  { name: 'x64', architecture: 0xc000003e, ioctl: 16, keyring: [248, 249, 250] },
  { name: 'ia32', architecture: 0x40000003, ioctl: 54, keyring: [286, 287, 288] },
  { name: 'arm64', architecture: 0xc00000b7, ioctl: 29, keyring: [217, 218, 219] },
  { name: 'arm', architecture: 0x40000028, ioctl: 54, keyring: [309, 310, 311] },
];
export const ARCHITECTURES = SYSTEM_CALLS.map(({ name }) => name);

const [TIOCSTI, TIOCLINUX] = [0x5412, 0x541c];
/** From here on lie the calls of x32, which has an ioctl of its own. */
const X32_CALLS = 0x40000000;

/** Offsets in `seccomp_data`. The kernel reads only the low half of an ioctl's request, so we must too. */
const [NUMBER, ARCHITECTURE, SECOND_ARGUMENT] = [0, 4, 24];
const [LOAD, IF_EQUAL, IF_AT_LEAST, RETURN] = [0x20, 0x15, 0x35, 0x06];

type Instruction = [code: number, skipIfSo: number, skipIfNot: number, value: number];

const ALLOW: Instruction = [RETURN, 0, 0, 0x7fff0000];
/** With EPERM. */
const REFUSE: Instruction = [RETURN, 0, 0, 0x00050001];

const load = (offset: number): Instruction => [LOAD, 0, 0, offset];
const when = (test: number, value: number, ...then: Instruction[]): Instruction[] => [
  [test, 0, then.length, value],
  ...then,
];
const refuseEach = (values: number[]): Instruction[] => values.flatMap((value) => when(IF_EQUAL, value, REFUSE));

/** Refuses to type into a terminal, and to use the kernel's keyrings, which no namespace hides. */
export function seccompFilter(): Buffer {
  const program = [
    load(ARCHITECTURE),
    ...SYSTEM_CALLS.flatMap(({ architecture, ioctl, keyring }) =>
      when(
        IF_EQUAL,
        architecture,
        load(NUMBER),
        ...when(IF_AT_LEAST, X32_CALLS, REFUSE),
        ...refuseEach(keyring),
        ...when(IF_EQUAL, ioctl, load(SECOND_ARGUMENT), ...refuseEach([TIOCSTI, TIOCLINUX])),
        ALLOW,
      ),
    ),
    REFUSE,
  ];
  const bytes = Buffer.alloc(program.length * 8);
  program.forEach(([code, skipIfSo, skipIfNot, value], index) => {
    bytes.writeUInt16LE(code, index * 8);
    bytes.set([skipIfSo, skipIfNot], index * 8 + 2);
    bytes.writeUInt32LE(value, index * 8 + 4);
  });
  return bytes;
}
