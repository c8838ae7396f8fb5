import { z } from 'zod';
import { ADMIN_DEFAULTS } from '../admin-defaults.ts';
import { filePath } from '../field-types.ts';

export const stateSchema = z.strictObject({
  root: filePath.default(ADMIN_DEFAULTS.stateRoot).describe('Folder for everything that the-loop writes.'),
});
