import { runStandalone } from '../../libs/runtime/run-standalone.ts';
import { notifierService } from './service.ts';

await runStandalone(notifierService);
