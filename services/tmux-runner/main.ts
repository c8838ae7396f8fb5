import { runStandalone } from '../../libs/runtime/run-standalone.ts';
import { tmuxRunnerService } from './service.ts';

await runStandalone(tmuxRunnerService);
