import { AGENT_PROGRAMS, findProgram } from '../../../../libs/machine/programs.ts';

export function installedAgents(): string[] {
  return Object.entries(AGENT_PROGRAMS).flatMap(([name, program]) => (findProgram(program) ? [name] : []));
}
