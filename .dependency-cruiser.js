// The import rules that `npm run lint` holds. docs/develop/architecture.md explains them.
import { readdirSync } from 'node:fs';

const FOUNDATION = ['domain', 'ports', 'infra'];

/** The layers that each layer may import. `cli` and `worker.ts` wire the rest together, and may import anything. */
const LAYERS = {
  domain: { code: [] },
  ports: { code: ['domain'], types: ['infra'] },
  infra: { code: ['domain', 'ports', 'workflows'] },
  modules: { code: FOUNDATION },
  config: { code: [...FOUNDATION, 'modules'] },
  services: { code: [...FOUNDATION, 'modules', 'config', 'workflows'] },
  activities: { code: [...FOUNDATION, 'modules', 'config', 'workflows', 'services'] },
  workflows: { code: ['domain'], types: ['activities', 'services'] },
  report: { code: ['domain'], types: ['ports', 'infra', 'services', 'operator'] },
  operator: { code: [...FOUNDATION, 'modules', 'config', 'workflows', 'services', 'report'] },
  console: { code: [...FOUNDATION, 'config', 'workflows', 'report', 'operator'] },
};

/** What a module, or every module of a kind, may import from `src/modules` besides its own folder. */
const BUILDS_ON = {
  clouds: 'clouds/common/',
  engines: 'clouds/index',
  'engines/terragrunt': 'engines/terraform/',
  'engines/bicep': 'clouds/azure/',
  'notifiers/action-group': 'clouds/azure/',
};

const MODULES = readdirSync('src/modules', { withFileTypes: true })
  .filter((kind) => kind.isDirectory())
  .flatMap((kind) => readdirSync(`src/modules/${kind.name}`).map((name) => `${kind.name}/${name}`))
  .filter((name) => !name.endsWith('.ts'));
const REGISTRY = '^src/modules/[^/]+/index\\.ts$';

const inAnyOf = (folders) => `^src/(?:${folders.join('|')})/`;
const forbid = (name, comment, from, to) => ({ name, comment, severity: 'error', from, to });

const layerRules = Object.entries(LAYERS).flatMap(([layer, { code, types = [] }]) => [
  forbid(
    `layer-${layer}`,
    `${layer} may import only: ${[...code, ...types].join(', ') || 'itself'}.`,
    { path: inAnyOf([layer]) },
    { path: '^src/', pathNot: inAnyOf([layer, ...code, ...types]) },
  ),
  ...types.map((other) =>
    forbid(
      `layer-${layer}-types`,
      `${layer} may import only types from ${other}.`,
      { path: inAnyOf([layer]) },
      { path: inAnyOf([other]), dependencyTypesNot: ['type-only'] },
    ),
  ),
]);

const moduleRules = [
  forbid(
    'module-is-private',
    'Reach a module through the registry of its kind.',
    { path: '^src/', pathNot: '^src/modules/' },
    { path: '^src/modules/', pathNot: REGISTRY },
  ),
  ...MODULES.map((name) => {
    const allowed = [`${name}/`, BUILDS_ON[name], BUILDS_ON[name.split('/')[0]]];
    return forbid(
      'module-stands-alone',
      'A module imports no other module, unless BUILDS_ON says so.',
      { path: `^src/modules/${name}/` },
      { path: '^src/modules/', pathNot: `^src/modules/(?:${allowed.filter(Boolean).join('|')})` },
    );
  }),
];

export default {
  forbidden: [
    forbid('no-cycle', 'Imports go one way, and so do imports of types.', {}, { circular: true }),
    forbid('no-sandbox', 'The product never knows of the sandbox.', { path: '^src/' }, { pathNot: '^src/' }),
    ...layerRules,
    ...moduleRules,
  ],
  options: { tsPreCompilationDeps: true, includeOnly: '^(?:src|sandbox|test|bench)/' },
};
