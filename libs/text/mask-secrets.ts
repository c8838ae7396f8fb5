const MASK = '[masked]';
/** A shorter value is as likely to be a common word. */
const SHORTEST_SECRET = 8;
const SECRET_WORD = '(?:TOKEN|SECRET|PASSWORD|PASSWD|PASS|KEY|APIKEY|CREDENTIALS?|PAT|AUTH|WEBHOOK_URL)';
const SECRET_NAME = new RegExp(`(?:^|_)${SECRET_WORD}$`, 'i');
const URL_PASSWORD = /(?<=:\/\/[^\s/:@]{0,100}:)(?![$<{*])[^\s/@]{1,500}(?=@)/g;

const SHAPES = [
  /-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?:[\w+/=\s>:,]|\\n|-(?!-))*(?:-----END [A-Z ]{0,30}PRIVATE KEY-----)?/g,
  // Code hosts, models, package registries, clouds, payments, chat.
  /\b(?:gh[pousr]_|[a-z]{3,12}_pat_(?=\w{0,200}\d)|glpat-|gto_|sk-(?=[\w-]{0,200}[A-Z\d]{2})|npm_(?=[A-Za-z\d]{30})|pypi-(?=AgE)|hf_(?=[A-Za-z]{30})|AIza|[sr]k_live_|xox[abeprs]-)[\w-]{20,}/g,
  /\b(?:AKIA|ASIA)[A-Z\d]{16}\b/g,
  /(?<![\w-])eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}/g,
  /(?<=hooks\.slack\.com\/services\/)[\w/]{20,}/g,
  URL_PASSWORD,
  /(?<=\bauthorization["']?: ?["']?(?:bearer|basic|token) )[\w.+/=-]{16,}/gi,
  // A line of `env`, of a `.env` file, or of JSON.
  new RegExp(String.raw`(?<=(?:\b|_)${SECRET_WORD}(?:=["']?|"?: ["']))(?![$/~.])[\w.+/=:-]{16,}`, 'g'),
];

/** The values of the variables in `names`, of any other whose name suggests a secret, and passwords in URLs. */
export function secretsIn(env: NodeJS.ProcessEnv, names: readonly string[] = []): string[] {
  // Stored secrets are not enumerable.
  return Object.getOwnPropertyNames(env).flatMap((name) => {
    const value = env[name]?.trim() ?? '';
    const isSecret = names.includes(name) || (SECRET_NAME.test(name) && !/^[/~]/.test(value));
    return [...(isSecret ? [value] : []), ...(value.match(URL_PASSWORD) ?? [])];
  });
}

/** Masks the given secrets, and whatever has the shape of a common one. */
export function maskSecrets(text: string, secrets: readonly (string | undefined)[]): string {
  const known = secrets
    .flatMap((secret) => (secret && secret.length >= SHORTEST_SECRET ? [secret, encodeURIComponent(secret)] : []))
    .sort((a, b) => b.length - a.length);
  return [...known, ...SHAPES].reduce<string>((masked, secret) => masked.replaceAll(secret, MASK), text);
}

/** Whether masking would hide more than one word, so that a command could pass for a secret. */
export function maskingObscures(text: string): boolean {
  return SHAPES.some((shape) => text.match(shape)?.some((hidden) => /[\s;|&$`<>()]/.test(hidden)));
}
