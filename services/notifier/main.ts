import { runStandalone } from '../../libs/service/run-standalone.ts';
import { notifierService } from './service.ts';

await runStandalone(notifierService);
