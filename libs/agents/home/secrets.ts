import { maskSecrets } from '../../text/mask-secrets.ts';

export type Settings = Record<string, unknown>;

const SECRET_WORD =
  /^(key|apikey|token|secret|pass(word|wd|phrase)?|pat|auth|authorization|credentials?|cookie|bearer|dsn|headers)$/;
const SECRETS_WORD = /^(keys|tokens|secrets|credentials|auths|passwords)$/;
/** Such a setting says where or how a secret is kept. */
const POINTER = /(^env_key|env_?var|store|mode|type|method|_ms)$/i;
/** Sections that hand a program or a server whatever it needs, under any name. */
const HANDOVER = /^(env|environment|set|(http_|request_?)?headers)$/i;
const REFERENCE = /^(Bearer )?\$(\{(env:)?\w+\}|\w+)$/;
const URL_LOGIN = /(?<=\w:\/\/)[^\s/@]+@/g;
/** As in `TOKEN=…`, `--api-key …`, `?key=…`, `X-Api-Key: …` and `Bearer …`. What begins with `$` is looked up later. */
const INLINE =
  /((?:key|token|secret|password)=["']?|--[\w-]{0,30}(?:key|token|secret|password) ["']?|-(?:key|token|secret|password): ?|Bearer |Authorization: ?(?:Basic|token) )[^\s$"'&*)][^\s"'&)]*/gi;

export const SECRET_FILE =
  /^(\.?npmrc|\.env(\..*)?|.*\.(env|pem|key)|\.netrc|\.git|.*(credential|secret|token)s?(\.(json|txt|ya?ml|toml))?|auth\.json)$/i;

function wordsOf(name: string): string[] {
  return name.split(/[^A-Za-z]+|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
}

export function isSecretName(name: string): boolean {
  return !POINTER.test(name) && wordsOf(name).some((word) => SECRET_WORD.test(word));
}

export function isSection(value: unknown): value is Settings {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof Date);
}

export function sectionOf(value: unknown): Settings {
  return isSection(value) ? value : {};
}

export function textsOf(section: unknown): Record<string, string> {
  const entries = Object.entries(sectionOf(section));
  return Object.fromEntries(
    entries.flatMap(([name, value]) =>
      typeof value === 'object' || value === undefined ? [] : [[name, String(value)]],
    ),
  );
}

export function textWithoutSecrets(text: string): string {
  return maskSecrets(text.replace(URL_LOGIN, ''), []).replace(INLINE, '$1withheld');
}

/** An agent's settings, fit for its sandbox. Of the variables that they set, only those in `passEnv` stay. */
export function withoutSecrets(settings: Settings, passEnv: readonly string[]): Settings {
  const clean = (value: unknown): unknown => {
    if (typeof value === 'string') return textWithoutSecrets(value);
    if (!Array.isArray(value)) return isSection(value) ? withoutSecrets(value, passEnv) : value;
    const words = value.map((item) => (typeof item === 'string' ? item : '-'));
    const followsSecretFlag = (index: number): boolean => {
      const [flag = '', word = ''] = [words[index - 1], words[index]];
      return /^--[\w-]+$/.test(flag) && isSecretName(flag) && !/^[-$]/.test(word);
    };
    return value.map((item, index) => (followsSecretFlag(index) ? 'withheld' : clean(item)));
  };
  const kept = Object.entries(settings).flatMap(([name, value]): [string, unknown][] => {
    if (HANDOVER.test(name) && isSection(value)) {
      const passed = Object.entries(value).filter(
        ([key, text]) => passEnv.includes(key) || REFERENCE.test(typeof text === 'string' ? text : ''),
      );
      return [[name, Object.fromEntries(passed)]];
    }
    const isSecret =
      typeof value === 'string'
        ? isSecretName(name) && !REFERENCE.test(value)
        : typeof value === 'object' &&
          (SECRETS_WORD.test(wordsOf(name).at(-1) ?? '') || (Array.isArray(value) && /key$|^set-env$/i.test(name)));
    return isSecret ? [] : [[name, clean(value)]];
  });
  return Object.fromEntries(kept);
}
