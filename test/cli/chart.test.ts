import { readFileSync } from 'node:fs';
import { parse, parseAllDocuments } from 'yaml';
import { binary } from '../../sandbox/tools.js';
import { loadConfig } from '../../src/config/load.js';
import { listTaskQueues } from '../../src/config/lookups.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { execute, scratchFolder } from '../support/cli.js';

const { folder, write } = scratchFolder();
const CONFIG = `store: s3://evidence/drift
defaults: { engine: terraform, repo: 'https://example.com/infra.git', schedule: '@daily', owner: team }
environments:
  prod: { taskQueue: production }
`;

function helm(command, values = {}, config: string | Buffer = CONFIG) {
  const required = { image: { repository: 'example.com/driftwarden' }, temporal: { address: 'temporal:7233' } };
  const files = [
    write('required.json', JSON.stringify(required)),
    write(
      'values.json',
      JSON.stringify(values).replace(/[\x7f-\x9f]/g, (control) => `\\u00${control.charCodeAt(0).toString(16)}`),
    ),
  ];
  const flags = [`--values=${files.join()}`, `--set-file=config=${write('driftwarden.yaml', config)}`];
  return execute(binary('helm'), [...command, packageFile('chart'), ...flags], { env: { HOME: folder } });
}

async function render(values = {}, config = CONFIG) {
  const result = await helm(['template', 'dw'], values, config);
  expect(result).toMatchObject({ code: 0, stderr: '' });
  const objects = parseAllDocuments(result.stdout, { version: '1.1' }).map((document) => document.toJS());
  const all = (kind) => objects.filter((object) => object.kind === kind);
  const deployment = (name) => all('Deployment').find(({ metadata }) => metadata.name === `dw-${name}`).spec;
  const variables = (name) =>
    Object.fromEntries(
      deployment(name).template.spec.containers[0].env.map(({ name: key, value, valueFrom }) => [
        key,
        value ?? valueFrom,
      ]),
    );
  return { all, deployment, variables };
}

test("the chart passes Helm's strict lint, and has the package's version", async () => {
  expect(await helm(['lint', '--strict'])).toMatchObject({ code: 0, stderr: '' });
  const read = (file) => parse(readFileSync(packageFile(file), 'utf8'));
  expect(read('chart/Chart.yaml').appVersion).toBe(read('package.json').version);
});

test.each([
  ['its own', CONFIG],
  ['a BOM and CRLF', `\uFEFF${CONFIG.replaceAll('\n', '\r\n')}`],
  ['a default that nothing inherits', `taskQueue: main\n${CONFIG.replace('owner:', 'taskQueue: unused, owner:')}`],
  [
    'a default that one inherits and one unsets',
    `${CONFIG.replace('owner:', 'taskQueue: usual, owner:')}  a: { directory: a }\n  b:\n    directory: b\n    taskQueue:\n`,
  ],
  [
    'a glob',
    `${CONFIG}  all-*: { directory: envs/*, settingsFor: { envs/eu: { taskQueue: europe }, envs/us: { owner: them } } }\n`,
  ],
  ['an anchor', `${CONFIG}  a: &shared { directory: a, taskQueue: shared }\n  b: { <<: *shared, directory: b }\n`],
  [
    'names that would be alike in Kubernetes',
    CONFIG +
      ['a-b', 'A-b', 'a.b', `${'x'.repeat(70)}1`, `${'x'.repeat(70)}2`]
        .map((queue, index) => `  e${index}: { directory: d${index}, taskQueue: ${queue} }\n`)
        .join(''),
  ],
])('it has a worker for each queue that driftwarden finds: %s', async (_, written) => {
  const config = written.replace('s3://evidence/drift', 'evidence');
  const { all } = await render({ console: { enabled: false }, storeClaim: 'store' }, config);
  const queues = all('Deployment').map(({ spec }) =>
    spec.template.spec.containers[0].args.at(-1).replace('--queue=', ''),
  );
  expect(queues.sort()).toEqual(listTaskQueues(await loadConfig(`${folder}/driftwarden.yaml`)).sort());
  const names = new Set(all('Deployment').map(({ metadata }) => metadata.name));
  expect([...names].filter((name) => /^[a-z][a-z\d-]{0,61}[a-z\d]$/.test(name))).toHaveLength(queues.length);
  expect(all('ConfigMap')[0].data['driftwarden.yaml']).toBe(config);
});

test.each([
  '012',
  'no',
  '',
  'a: b # c',
  '"\n---\nkind: Secret',
  '{{ fail "x" }}',
  '<no value>',
  '*a &b !c \\n é 😀 \u0085',
])('the value %j stays text', async (text) => {
  const { all, deployment, variables } = await render({
    files: { '1.0': text },
    pods: { env: { NO: text }, annotations: { on: text } },
  });
  expect([all('ConfigMap')[0].data['1.0'], variables('console').NO]).toEqual([text, text]);
  expect(deployment('console').template.metadata.annotations.on).toBe(text);
});

test("a queue's settings reach only its own workers", async () => {
  const roleArn = 'arn:aws-us-gov:iam::123456789012:role/store';
  const { deployment, variables } = await render({
    temporal: { apiKey: { secret: 'temporal', key: 'key' }, tls: { clientSecret: 'client' } },
    pods: { identity: { aws: { roleArn, token: 'store' } }, tokens: { store: { audience: 'store' } } },
    queues: { production: { replicas: 0, secretEnv: { HTTPS_PROXY: { secret: 'proxy', key: 'url' } } } },
  });
  const proxy = { secretKeyRef: { name: 'proxy', key: 'url' } };
  expect(variables('worker-production')).toMatchObject({
    HTTPS_PROXY: proxy,
    https_proxy: proxy,
    AWS_ROLE_ARN: roleArn,
  });
  expect(variables('worker-driftwarden')).not.toHaveProperty('HTTPS_PROXY');
  expect([deployment('worker-production').replicas, deployment('worker-driftwarden').replicas]).toEqual([0, 1]);
  expect(variables('console')).toMatchObject({
    AWS_WEB_IDENTITY_TOKEN_FILE: '/var/run/secrets/oidc/store',
    TEMPORAL_API_KEY: { secretKeyRef: { name: 'temporal', key: 'key' } },
    TEMPORAL_TLS_CLIENT_KEY_PATH: '/var/run/secrets/temporal-client/tls.key',
  });
  const tokensOf = (name) =>
    deployment(name)
      .template.spec.volumes.flatMap(({ projected }) => projected?.sources ?? [])
      .map(({ serviceAccountToken }) => serviceAccountToken.path);
  expect([tokensOf('console'), tokensOf('worker-production')]).toEqual([['store'], ['aws', 'azure', 'store']]);
});

test.each([
  ['an Ingress without sign-in', { console: { ingress: { enabled: true } } }, CONFIG, 'not exposed without sign-in'],
  ['a store that no pod would keep', {}, CONFIG.replace(/^store.*/, ''), 'would be lost with its pod'],
  ['a mistyped queue', { queues: { prod: {} } }, CONFIG, 'the task queues in config are driftwarden, production'],
  ['a mistyped key', { worker: { replica: 2 } }, CONFIG, 'replica'],
  [
    'a grace that would kill a plan',
    { queues: { production: { terminationGracePeriodSeconds: 600 } } },
    CONFIG,
    'minimum: got 600, want 630',
  ],
  ['a number for a variable', { pods: { env: { ACCOUNT: 123456789012 } } }, CONFIG, 'want string'],
  ["a proxy's password", { proxy: { https: 'http://user:password@proxy:3128' } }, CONFIG, '/proxy/https'],
  ['no image', { image: { repository: '' } }, CONFIG, 'Set image.repository'],
  ['a queue that Helm reads as a number', {}, CONFIG.replace('production', '1.10'), 'Put the name in quotes'],
  ['an empty configuration', {}, '', '--set-file config=driftwarden.yaml'],
  ['broken YAML', {}, `${CONFIG}  [`, 'config is not valid YAML'],
  ['UTF-16', {}, Buffer.from(`\uFEFF${CONFIG}`, 'utf16le'), 'save it as UTF-8'],
])('it refuses %s', async (_, values, config, message) => {
  expect(await helm(['template', 'dw'], values, config)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(message),
  });
});
