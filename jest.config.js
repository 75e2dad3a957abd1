import { existsSync } from 'node:fs';

export default {
  testEnvironment: 'node',
  roots: ['test'],
  testPathIgnorePatterns: [
    // Other people's files are read from beside the project, and only where they are there.
    ...(existsSync('../shared/data/public') ? [] : ['<rootDir>/test/public/']),
    ...(process.env.SLOW_JOURNEYS ? [] : ['<rootDir>/test/long/']),
  ],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  // No test may depend on another's having run. `TEST_SEED=2 npm test` tries another order.
  randomize: true,
  setupFiles: ['./test/support/isolate.ts'],
  testSequencer: './test/support/sequencer.js',
  // One more than CI has cores, since a journey spends a fifth of its time waiting.
  maxWorkers: 3,
  testTimeout: 420_000,
};
