import { runStandalone } from '../../libs/runtime/run-standalone.ts';
import { dispatcherService } from './service.ts';

await runStandalone(dispatcherService);
