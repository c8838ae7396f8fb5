import { userInfo } from 'node:os';

export function localUser(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user may have no name.
    return process.env.USER || 'operator';
  }
}
