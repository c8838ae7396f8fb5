import { runStandalone } from '../../libs/service/run-standalone.ts';
import { tmuxRunnerService } from './service.ts';

await runStandalone(tmuxRunnerService);
