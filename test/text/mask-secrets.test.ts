import fc from 'fast-check';
import { expect, test } from 'vitest';
import { maskSecrets, secretsIn } from '../../libs/text/mask-secrets.ts';

const FILL = 'aB3dE5gH7jK9mN1pQ3sT5vW7yZ9bC1dE3fG5';
const PEM = 'PRIVATE KEY-----';

test.each([
  ...['ghp_', 'ghs_', 'github_pat_', 'glpat-', 'sk-ant-api03-', 'sk-proj-', 'npm_', 'AIza', 'xoxb-', 'sk_live_'].map(
    (prefix) => [`Use ${prefix}${FILL}.`, 'Use [masked].'],
  ),
  [`AKIA${'A1'.repeat(8)}`, '[masked]'],
  [`eyJ${FILL}.eyJ${FILL}.${FILL}`, '[masked]'],
  [`-----BEGIN RSA ${PEM}\n${FILL}\n${FILL}==\n-----END RSA ${PEM}\nafter`, '[masked]\nafter'],
  [`https://bot:${FILL}@git.example/a.git`, 'https://bot:[masked]@git.example/a.git'],
  [`-H "Authorization: Bearer ${FILL}"`, '-H "Authorization: Bearer [masked]"'],
  [`HOME=/home/a\nGITEA_TOKEN=${FILL}\nLANG=C`, 'HOME=/home/a\nGITEA_TOKEN=[masked]\nLANG=C'],
  [`declare -x DB_PASSWORD="${FILL}"`, 'declare -x DB_PASSWORD="[masked]"'],
  [`{"API_KEY": "${FILL}"}`, '{"API_KEY": "[masked]"}'],
])('%j is masked by its shape', (text, masked) => {
  expect(maskSecrets(text, [])).toBe(masked);
});

test.each([
  'Fixed in 0123456789abcdef0123456789abcdef01234567.',
  'Set GH_TOKEN=$YOUR_TOKEN_FROM_THE_VAULT, or API_KEY=<the key of your account>.',
  'const CACHE_KEY = computeTheKeyForThisCache(user);',
  'npm_config_ignore_scripts_everywhere=true and the branch task-make-the-long-name-shorter',
  'postgres://user:$PASSWORD@db/x, http://localhost:8080/a@b and git@host:a/b.git',
  'SSH_KEY=/etc/ssh/ssh_host_ed25519_key',
])('%j stays', (text) => {
  expect(maskSecrets(text, [])).toBe(text);
});

test('a variable is a secret by its name, and so is the password in a URL', () => {
  const env = { MY_TOKEN: 'one', ODD: 'two', PATH: '/bin', SSH_KEY: '/k', DB: 'redis://:three@db', KEYMAP: 'de' };
  Object.defineProperty(env, 'GH_TOKEN', { value: 'four', enumerable: false });
  expect(secretsIn(env, ['ODD'])).toEqual(['one', 'two', 'three', 'four']);
});

test('a known secret is gone, whatever it holds and wherever it stands', () => {
  const property = fc.property(fc.string(), fc.string({ minLength: 9 }), fc.string(), (before, secret, after) => {
    expect(maskSecrets(`${before}${secret}${after}${secret}`, [secret])).not.toContain(secret);
  });
  fc.assert(property, { seed: 1 });
});
