import brainstorm from './brainstorm.template?raw';
import bugfix from './bugfix.template?raw';
import design from './design.template?raw';
import executionLog from './execution-log.template?raw';
import requirements from './requirements.template?raw';
import tasks from './tasks.template?raw';
import testingPlan from './testing-plan.template?raw';

/**
 * Guidance is in comments, which the gate does not count, so an unfilled template never passes.
 * The files are not named .md, as the formatter would turn their front matter into a heading.
 */
export const TEMPLATES: Readonly<Record<string, string>> = {
  'brainstorm.md': brainstorm,
  'requirements.md': requirements,
  'bugfix.md': bugfix,
  'design.md': design,
  'testing-plan.md': testingPlan,
  'tasks.md': tasks,
  'execution-log.md': executionLog,
};
