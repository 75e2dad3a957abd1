import { createHttpHeaders } from '@azure/core-rest-pipeline';
import { unrecordedRevert } from '../../src/domain/fixes/live-values.js';
import { backendWarnings } from '../../src/domain/fixes/state-point.js';
import { readStateBlob } from '../../src/modules/clouds/azure/storage/state-blob.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { backendNamed } from '../../src/modules/engines/terraform/run/backends.js';
import { markAtStart, markOfPlan } from '../../src/modules/engines/terraform/run/saved-state.js';
import { findStateVersion } from '../../src/modules/engines/terraform/run/state-point.js';
import { rollbackSteps } from '../../src/modules/engines/terraform/runbook/rollback.js';
import { edited, entry, findingOf, rule } from '../support/plans.js';

const location = { kind: 'blob', account: 'acme', container: 'state', blob: 'a b.tfstateenv:blue' };
const point = {
  backend: 'azurerm',
  workspace: 'blue',
  location,
  serial: 7,
  lineage: 'l-1',
  version: '2030-01-31T09:00:00.1Z',
  whyNoVersion: null,
  locking: 'yes',
  versioning: 'yes',
};
const opened = findingOf(
  edited('aws_security_group.web', {
    state: { id: 'sg-1', description: 'web', ingress: [rule(443)] },
    live: { id: 'sg-1', description: 'x'.repeat(900), ingress: [rule(443), rule(22)] },
  }),
);
const rotated = findingOf(
  edited('aws_db_instance.db', { state: { password: 'old-one' }, live: { password: 'new-one' } }),
);
const orphan = findingOf({
  resource_changes: [
    entry('aws_s3_bucket.logs["it\'s"]', ['delete'], { id: 'logs' }, null, {
      action_reason: 'delete_because_no_resource_config',
    }),
  ],
});
const unmanaged = { ...orphan, address: 'by-hand', action: 'import', cause: 'unmanaged', destructive: false };
const fix = { branch: 'fix', base: 'b1', defaultBranch: 'main', outcome: 'proven', proof: null };

const stepsOf = (path, findings, rest = {}) =>
  rollbackSteps(
    {
      path,
      findings,
      isOvertaken: false,
      commit: 'c1',
      point,
      printPlan: 'cat /store/plan.tfplan',
      latest: point,
      fix,
      printPatch: 'cat /store/fix.patch',
      directory: 'envs/prod',
      root: {
        command: ['tofu', '-chdir=envs/prod'],
        workspace: undefined,
        varFiles: ['prod.tfvars'],
      },
      ...rest,
    } as never,
    CLOUD_RULES,
  );
const commandsOf = (steps) => steps.slice(0, -1).flatMap(({ commands }) => commands);

const TOFU = 'TF_WORKSPACE=blue tofu -chdir=envs/prod';
const ADDRESS = `'aws_s3_bucket.logs["it'\\''s"]'`;
const REVERT = [
  "cat /store/fix.patch | git apply --reverse --index && git commit --message 'Revert the fix from fix'",
  `${TOFU} plan -var-file=prod.tfvars`,
];
const REIMPORT = `${TOFU} import -var-file=prod.tfvars ${ADDRESS} logs`;

test('a revert is undone with the whole live values, and a secret is only pointed to', () => {
  const [{ details, warnings }] = stepsOf('revert-live', [opened, rotated]);
  expect(details).toEqual([
    `aws_security_group.web (sg-1): set description to "${'x'.repeat(900)}"`,
    expect.stringMatching(/^aws_security_group.web \(sg-1\): to ingress.*, add .*"from_port":22/),
    'aws_db_instance.db: set password to (sensitive)',
  ]);
  expect(warnings[0]).toContain('/store/plan.tfplan');
});

test.each([
  ['update-code', [opened], {}, REVERT],
  ['adopt', [orphan], {}, [`${TOFU} state rm ${ADDRESS}`, ...REVERT]],
  ['adopt', [orphan], { into: 'data' }, [...REVERT, REIMPORT]],
  ['disown', [orphan], {}, [...REVERT, REIMPORT]],
  ['disown', [orphan], { fix: { ...fix, outcome: 'by-command' }, printPatch: null }, [REIMPORT]],
  ['disown', [{ ...orphan, identity: {} }], {}, REVERT],
  [
    'import',
    [unmanaged],
    { fix: { ...fix, proof: { findings: [{ ...unmanaged, address: 'aws_s3_bucket.new' }] } } },
    [`${TOFU} state rm aws_s3_bucket.new`, ...REVERT],
  ],
  ['update-code', [opened], { printPatch: null }, ['git log --oneline b1..HEAD -- envs/prod', REVERT[1]]],
  [
    'apply-code',
    [{ ...orphan, action: 'move', cause: 'state-only', destructive: false, movedFrom: 'a.old' }],
    {},
    [`${TOFU} state mv ${ADDRESS} a.old`, 'git log --oneline -20 c1 -- envs/prod'],
  ],
])('%s is undone in an order that destroys nothing: %#', (path, findings, rest, commands) => {
  const steps = stepsOf(path, findings, rest);
  expect(commandsOf(steps)).toEqual(commands);
  expect(steps.at(-1).summary).toMatch(/^Last resort/);
});

test('nothing approved has no steps, unless an apply overtook it', () => {
  expect(stepsOf(null, [orphan])).toEqual([]);
  expect(JSON.stringify(stepsOf(null, [orphan], { isOvertaken: true }))).toContain(
    'No state brings back aws_s3_bucket',
  );
});

test.each([
  ['noise', [opened]],
  ['revert-live', [unmanaged]],
])('%s of what no state holds restores no state', (path, findings) => {
  expect(stepsOf(path, findings)).toMatchObject([{ summary: expect.not.stringContaining('Last resort') }]);
});

test.each([
  [point, /still at serial 7/],
  [{ serial: 9, lineage: 'l-1' }, /moved on from serial 7 to 9/],
  [{ serial: 7, lineage: 'l-2' }, /another state/],
  [null, /not known/],
])('the last resort says what the latest check read: %#', (latest, warning) => {
  const { warnings, commands } = stepsOf('update-code', [opened], { latest }).at(-1);
  expect(warnings[0]).toMatch(warning);
  expect(commands[0]).toContain(`'--name=a b.tfstateenv:blue' --version-id=${point.version} --file=earlier.tfstate`);
});

test('a revert whose way back the findings do not hold is told apart', () => {
  expect(unrecordedRevert([opened])).toBeUndefined();
  expect(unrecordedRevert([opened, rotated])).toMatch(/aws_db_instance.db.password is secret/);
  expect(unrecordedRevert([unmanaged as never])).toMatch(/deletes by-hand/);
});

test('a backend with no locking or versioning is warned of', () => {
  expect(backendWarnings(point as never, CLOUD_RULES)).toEqual([]);
  expect(backendWarnings({ ...point, backend: 's3', locking: 'no', versioning: 'no' } as never, CLOUD_RULES)).toEqual([
    expect.stringMatching(/no locking.*use_lockfile/),
    expect.stringMatching(/no versioning/),
  ]);
});

test.each([
  ['s3', { key: 'k', dynamodb_table: 'locks' }, true, { key: 'env:/blue/k', endpoint: null }],
  [
    's3',
    { key: 'k', workspace_key_prefix: '', endpoint: 'me:pw@host' },
    false,
    { key: 'blue/k', endpoint: 'https://host' },
  ],
  ['azurerm', { key: 'k' }, true, { blob: 'kenv:blue' }],
  ['local', {}, true, { path: 'terraform.tfstate.d/blue/terraform.tfstate' }],
  ['http', { address: 'https://me:pw@host' }, false, {}],
  ['consul', { lock: false }, false, {}],
])("the %s backend's settings say where a workspace is, and whether it locks: %#", (type, config, locks, where) => {
  const backend = { config, workspace: 'blue', env: {} };
  expect(backendNamed(type).locks(backend)).toBe(locks);
  expect(backendNamed(type).locate?.(backend) ?? {}).toMatchObject(where);
});

test('an encrypted plan and an output named serial give no serial', () => {
  expect(markOfPlan(Buffer.from('{"encrypted_data":"abc"}'))).toBeUndefined();
  expect(markAtStart('{"outputs":{"a":{"serial":1,"lineage":"x"')).toBeUndefined();
});

describe("a blob's version", () => {
  const env = { ARM_TENANT_ID: 'tenant', ARM_CLIENT_ID: 'client', ARM_USE_OIDC: 'true', ARM_OIDC_TOKEN: 'assertion' };
  const state = (serial) => `{\n  "version": 4,\n  "serial": ${serial},\n  "lineage": "l-1",\n  "outputs": {`;

  test.each([
    [206, 'v1', state(7), { version: 'v1', versioning: 'yes' }],
    [206, 'v2', state(8), { version: null, versioning: 'yes', whyNoVersion: expect.stringContaining('serial 8') }],
    [206, '', state(7), { version: null, versioning: 'no' }],
    [403, '', '', { version: null, versioning: 'not-checked', whyNoVersion: expect.stringContaining('blobs/read') }],
  ])('counts only if it holds the planned serial: %i %s', async (status, version, bodyAsText, expected) => {
    const sent = [];
    const httpClient = {
      async sendRequest(request) {
        sent.push(request);
        const headers = createHttpHeaders(version ? { 'x-ms-version-id': version } : {});
        if (request.url.includes('.blob.')) return { request, status, headers, bodyAsText };
        const token = JSON.stringify({ access_token: 'for-storage', token_type: 'Bearer', expires_in: 3600 });
        return { request, status: 200, headers, bodyAsText: token };
      },
    };
    const cloud = { readStateStart: (request, signal) => readStateBlob(env, request, signal, httpClient) };
    const request = { location, config: { environment: 'usgovernment' }, planned: point };
    expect(await findStateVersion(cloud, request as never, new AbortController().signal)).toMatchObject(expected);
    expect(decodeURIComponent(sent.at(-2).body)).toContain('https://storage.azure.com/.default');
    expect(sent.at(-1).url).toBe('https://acme.blob.core.usgovcloudapi.net/state/a%20b.tfstateenv%3Ablue');
    expect(sent.at(-1).headers.get('authorization')).toBe('Bearer for-storage');
  });
});
