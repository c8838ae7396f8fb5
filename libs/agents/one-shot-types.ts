export interface Usage {
  /** Without the cached ones. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  costUsd: number;
  /** Whether the program reported any of this. */
  present: boolean;
}

export interface Answer {
  output: string;
  /** A failure that the program reported in its output, whatever its exit code. */
  error?: string;
  usage: Usage;
}

export interface Question {
  prompt: string;
  promptFile: string;
  /** Empty for the harness's default. */
  model: string;
  cwd: string;
  extraArgs: readonly string[];
}

/** A harness asked one question: read-only, and without the repository's hooks. */
export interface OneShot {
  command: string;
  invoke(question: Question): { args: string[]; stdin?: string };
  read(stdout: string): Answer;
}
