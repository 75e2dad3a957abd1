import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import typescript from 'typescript-eslint';

const STARTS_PROCESSES = {
  regex: '^(?:(?:node:)?(?:child_process|cluster)|execa)$',
  message: 'Only src/infra/process starts processes, from its allowlist.',
};
const VENDOR_SDK = {
  regex: '^(?:@(?:aws-sdk|azure|octokit|gitbeaker)/|azure-devops-node-api|gitea-js)',
  message: "A vendor's SDK belongs in that vendor's module.",
};

const VENDOR =
  '/(?:\\b|_)(?:aws|AWS|arn:)|Aws|[aA]zure|AZURE|Microsoft\\.|[cC]loud[tT]rail|[gG]oogle|[kK]ubernetes|[gG]it[hH]ub|GITHUB|[gG]it[lL]ab|[gG]itea|[fF]orgejo|[sS]lack|[bB]icep|[tT]erragrunt/';

const BROWSER = [
  ...['window', 'document', 'location', 'history', 'navigator', 'localStorage', 'fetch', 'setTimeout', 'clearTimeout'],
  ...['AbortSignal', 'DOMParser', 'FormData', 'URL', 'URLSearchParams', 'sessionStorage', 'performance'],
];

/** Which packages a folder may import. .dependency-cruiser.js says which of our own folders it may import. */
const restrict = (files, ...patterns) => ({
  files,
  ignores: ['**/*.js'],
  rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] },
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
      // A variable is named for what it holds.
      '@typescript-eslint/naming-convention': [
        'error',
        { selector: 'variableLike', format: null, custom: { regex: '^one$', match: false } },
      ],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
    },
  },
  {
    files: ['src/**/*.ts'],
    rules: {
      'no-restricted-globals': ['error', { name: 'fetch', message: 'Use fetchWith, which keeps to the proxy.' }],
    },
  },
  restrict(['src/**'], STARTS_PROCESSES, VENDOR_SDK),
  restrict(['src/modules/**'], STARTS_PROCESSES),
  restrict(['src/infra/process/**'], VENDOR_SDK),
  restrict(['src/domain/**'], {
    regex: '^(?!\\.|luxon$|parse-duration$|yaml$|node:module$|@secretlint/)',
    message: 'The domain is pure rules, and does no I/O.',
  }),
  restrict(['src/workflows/**'], {
    regex: '^(?!\\.|@temporalio/(?:workflow|common)$)',
    message: 'Workflow code must be deterministic.',
  }),
  {
    files: ['src/{domain,workflows,activities,services,operator}/**/*.ts'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: `Identifier[name=${VENDOR}], Literal[raw=${VENDOR}], TemplateElement[value.raw=${VENDOR}]`,
          message: "What is particular to a vendor belongs in that vendor's module.",
        },
      ],
    },
  },
  {
    files: ['src/console/assets/*.js'],
    languageOptions: { globals: Object.fromEntries(BROWSER.map((name) => [name, 'readonly'])) },
  },
);
