import { runStandalone } from '../../libs/service/run-standalone.ts';
import { adminService } from './service.ts';

await runStandalone(adminService);
