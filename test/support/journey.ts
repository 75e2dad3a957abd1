const STEP_TIMEOUT = 420_000;

/**
 * Declares a journey whose steps build on each other. Each step is reported as a test, and first runs the earlier steps
 * that have not run yet, so it passes alone (`-t`) and in any order (`--randomize`).
 */
export function journey() {
  let runLatestStep: () => Promise<unknown> = async () => undefined;
  let stepCount = 0;

  function append(name, body) {
    const runEarlierSteps = runLatestStep;
    const timeout = STEP_TIMEOUT * ++stepCount;
    let result: Promise<unknown>;
    const run = () => (result ??= runEarlierSteps().then(() => body()));
    runLatestStep = () =>
      run().catch((cause) => {
        throw cause instanceof EarlierStepFailed ? cause : new EarlierStepFailed(name, cause);
      });
    return { run: async () => void (await run()), timeout };
  }

  function step(name, body) {
    const { run, timeout } = append(name, body);
    test(name, run, timeout);
  }

  step.each = (rows) => (name, body) => {
    for (const row of rows) {
      const { run, timeout } = append(name, () => body(...row));
      test.each([row])(name, run, timeout);
    }
  };

  /** Set-up that must come after the steps above it, which `beforeAll` cannot promise. */
  step.setUp = (body) => void append('set-up', body);

  return step;
}

class EarlierStepFailed extends Error {
  constructor(name, cause) {
    super(`An earlier step of this journey failed: ${name}\n${String(cause).split('\n')[0]}`);
  }
}
