import { spawnSync } from 'node:child_process';

const TRIAL = ['--unshare-all', '--unshare-user', '--ro-bind', '/', '/', '--proc', '/proc', 'socat', '-V'];

/** Whether this machine allows a sandbox. CI must leave nothing out, so there the tests fail without one. */
export const CAN_CONFINE = process.env.CI === 'true' || spawnSync('bwrap', TRIAL).status === 0;

export const WITHOUT_SANDBOX = 'This machine allows no sandbox (`the-loop doctor` says why), so agents run unconfined';
