import { CAN_CONFINE, WITHOUT_SANDBOX } from './sandbox.ts';

/** End-to-end tests run the built programs, as users do. */
export default async function setup() {
  await import('../../build.ts');
  return () => {
    if (!CAN_CONFINE) console.warn(`Left out: the tests of the sandbox. ${WITHOUT_SANDBOX}.`);
  };
}
