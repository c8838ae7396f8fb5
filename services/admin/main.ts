import { runStandalone } from '../../libs/runtime/run-standalone.ts';
import { adminService } from './service.ts';

await runStandalone(adminService);
