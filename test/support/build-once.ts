/** End-to-end tests run the built programs, as users do. */
export default async function setup() {
  await import('../../build.ts');
}
