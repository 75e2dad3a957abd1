import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import typescript from 'typescript-eslint';

const STARTS_PROCESSES = {
  regex: '^(node:)?(child_process|cluster)$',
  message: 'Only src/adapters/process starts processes, from its allowlist.',
};
const SANDBOX = { regex: '/(sandbox|test|bench)/', message: 'The product never knows of the sandbox.' };

const BROWSER = [
  ...['window', 'document', 'location', 'history', 'navigator', 'localStorage', 'fetch', 'setTimeout', 'clearTimeout'],
  ...['AbortSignal', 'DOMParser', 'FormData', 'URL', 'URLSearchParams'],
];

const layers = (...names) => ({
  regex: `^(\\.\\./)+(${names.join('|')})(/|\\.js$)`,
  message: 'Imports go one way; see docs/develop/architecture.md.',
  allowTypeImports: true,
});

const restrict = (files, ...patterns) => ({
  files,
  ignores: ['**/*.js'],
  rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns: [SANDBOX, ...patterns] }] },
});

export default defineConfig(
  { ignores: ['dist/', 'coverage/', '.driftwarden/'] },
  js.configs.recommended,
  {
    files: ['**/*.js'],
    languageOptions: { globals: { process: 'readonly', console: 'readonly' } },
  },
  { files: ['test/**/*.ts'], extends: [typescript.configs.recommended] },
  {
    files: ['src/**/*.ts', 'sandbox/**/*.ts', 'bench/**/*.ts'],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { project: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
    },
  },
  restrict(['src/**'], STARTS_PROCESSES),
  restrict(['src/domain/**'], {
    regex:
      '^(?!\\.|luxon$|parse-duration$|yaml$|node:module$|@secretlint/)|^(\\.\\./)+(adapters|activities|workflows|config|report|operator|cli)/',
    message: 'The domain is pure rules: it imports no I/O and no other layer.',
  }),
  restrict(
    ['src/workflows/**'],
    { regex: '^(?!\\.|@temporalio/(workflow|common)$)', message: 'Workflow code must be deterministic.' },
    layers('adapters', 'activities', 'config', 'report', 'operator', 'cli', 'worker'),
  ),
  restrict(
    ['src/adapters/**', 'src/config/**'],
    STARTS_PROCESSES,
    layers('activities', 'report', 'operator', 'cli', 'worker'),
  ),
  restrict(['src/adapters/process/**'], layers('activities', 'report', 'operator', 'cli', 'worker')),
  restrict(['src/activities/**'], STARTS_PROCESSES, layers('report', 'operator', 'cli', 'worker')),
  restrict(
    ['src/report/**'],
    STARTS_PROCESSES,
    layers('adapters', 'activities', 'workflows', 'operator', 'cli', 'worker'),
  ),
  restrict(['src/operator/**'], STARTS_PROCESSES, layers('activities', 'console', 'cli', 'worker')),
  restrict(['src/console/**'], STARTS_PROCESSES, layers('activities', 'cli', 'worker')),
  {
    files: ['src/console/assets/*.js'],
    languageOptions: { globals: Object.fromEntries(BROWSER.map((name) => [name, 'readonly'])) },
  },
);
