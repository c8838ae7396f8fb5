import { stripVTControlCharacters } from 'node:util';
import type { Mask } from '../../../libs/agents/types.ts';
import type { Lasting } from '../../../libs/domain/session-state.ts';
import { tmuxSocketOf } from '../../../libs/runtime/state-paths.ts';
import type { Whose } from '../session/confine.ts';
import { capturePane, listPanes } from '../tmux/panes.ts';

// biome-ignore lint/suspicious/noControlCharactersInRegex: links and shifts of character set, which are not colours
const NOT_COLOUR = /\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x0e\x0f]/g;

/** Wrapped rows are joined. A dead pane has scrolled its last words away, so its history is read too. */
export async function readScreen(
  { runner, itemId }: Whose,
  home: Lasting['home'],
  inColour: boolean,
  mask: Mask,
): Promise<string[] | undefined> {
  const { tmux } = runner.servers.at(tmuxSocketOf(runner.config(), home));
  const listing = home.tmuxName ? await listPanes(tmux, home.tmuxName) : undefined;
  const pane =
    listing?.outcome === 'listed' ? listing.panes.find(({ owner, epoch }) => owner === itemId && epoch) : undefined;
  const lines = pane && (await capturePane(tmux, pane, inColour ? '-e -J -S -200' : pane.dead ? '-J -S -50' : '-J'));
  return (
    lines &&
    maskLines(
      lines.map((line) => line.replace(NOT_COLOUR, '')),
      mask,
    )
  );
}

/** A colour code may lie within a secret, so a line that has one loses its colours. */
function maskLines(lines: string[], mask: Mask): string[] {
  const plain = lines.map((line) => stripVTControlCharacters(line));
  const masked = mask(plain.join('\n')).split('\n');
  if (masked.length !== lines.length) return masked;
  return lines.map((line, at) => (masked[at] === plain[at] ? line : (masked[at] ?? '')));
}
