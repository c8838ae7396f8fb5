import { runStandalone } from '../../libs/runtime/run-standalone.ts';
import { ingestService } from './service.ts';

await runStandalone(ingestService);
