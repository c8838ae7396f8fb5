import { runStandalone } from '../../libs/service/run-standalone.ts';
import { auditService } from './service.ts';

await runStandalone(auditService);
