import { z } from 'zod';
import { filePath } from '../field-types.ts';

export const stateSchema = z.strictObject({
  root: filePath.default('.the-loop').describe('Folder for everything that the-loop writes.'),
});
