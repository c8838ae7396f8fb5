import type { Config } from '../../../libs/config/schema.ts';
import type { Actor } from '../../../libs/domain/work-item.ts';
import type { Decision } from './decision.ts';

type Keywords = Config['routing']['control']['keywords'];

const NO_KEYWORDS: Keywords = {
  start: '',
  stop: '',
  pause: '',
  resume: '',
  cleanup: '',
  execute: '',
  do: '',
  contribute: '',
  interrupt: '',
  allow: '',
  deny: '',
  answer: '',
  help: '',
  status: '',
};

/** An authorized bot is heard, but it gives no commands. */
export function keywordsFor({ settings: { control } }: Decision, actor: Actor): Keywords {
  if (actor.isBot) return NO_KEYWORDS;
  // These answer our own questions, so they are heard even while commands are off.
  const { allow, deny, answer } = control.keywords;
  return control.enabled ? control.keywords : { ...NO_KEYWORDS, allow, deny, answer };
}
