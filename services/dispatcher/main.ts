import { runStandalone } from '../../libs/service/run-standalone.ts';
import { dispatcherService } from './service.ts';

await runStandalone(dispatcherService);
