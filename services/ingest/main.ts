import { runStandalone } from '../../libs/service/run-standalone.ts';
import { ingestService } from './service.ts';

await runStandalone(ingestService);
