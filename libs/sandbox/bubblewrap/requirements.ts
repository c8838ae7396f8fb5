import { existsSync, readFileSync } from 'node:fs';
import { findProgram } from '../../machine/programs.ts';
import type { Problem } from '../types.ts';
import { ARCHITECTURES } from './seccomp.ts';

const TURN_OFF = "set routing.sandbox.enabled to false, which gives agents all of this user's access";
const PACKAGES = { bwrap: 'bubblewrap', socat: 'socat' };

/** Kernel settings that refuse user namespaces, each with the value that does. */
const LIMITS = [
  {
    setting: 'kernel.apparmor_restrict_unprivileged_userns',
    refusing: '1',
    fix: 'AppArmor limits user namespaces, as on Ubuntu 24.04: give bwrap the profile in docs/sandbox.md',
  },
  {
    setting: 'kernel.unprivileged_userns_clone',
    refusing: '0',
    fix: 'run `sudo sysctl kernel.unprivileged_userns_clone=1`',
  },
  { setting: 'user.max_user_namespaces', refusing: '0', fix: 'run `sudo sysctl user.max_user_namespaces=15000`' },
];
const USUAL_FIX =
  'allow unprivileged user namespaces (on Ubuntu 24.04, with the AppArmor profile in docs/sandbox.md; in a container, in its security options)';

function told(reason: string, fix: string): Problem {
  return { reason, fix: `${fix}, or ${TURN_OFF}` };
}

export function missingRequirement(
  env: NodeJS.ProcessEnv,
  { platform, arch }: Pick<NodeJS.Process, 'platform' | 'arch'> = process,
): Problem | undefined {
  if (platform !== 'linux') {
    const system = platform === 'darwin' ? 'macOS' : platform;
    return told(`it needs Linux, and this is ${system}`, 'run the runner on Linux, such as in a virtual machine');
  }
  if (!ARCHITECTURES.includes(arch)) return told(`it has no filter for ${arch}`, 'use an x86-64 or arm64 machine');
  const missing = Object.entries(PACKAGES).filter(([program]) => !findProgram(program, env));
  if (missing.length === 0) return undefined;
  const [programs, packages] = [missing.map(([program]) => program), missing.map(([, name]) => name)];
  return told(`PATH has no ${programs.join(' and no ')}`, `run \`sudo apt-get install ${packages.join(' ')}\``);
}

export function cannotStart(failure: string): Problem {
  const limit = LIMITS.find(({ setting, refusing }) => {
    const file = `/proc/sys/${setting.replaceAll('.', '/')}`;
    return existsSync(file) && readFileSync(file, 'utf8').trim() === refusing;
  });
  return told(failure.replace(/\s+/g, ' '), limit?.fix ?? USUAL_FIX);
}
