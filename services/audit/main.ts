import { runStandalone } from '../../libs/runtime/run-standalone.ts';
import { auditService } from './service.ts';

await runStandalone(auditService);
