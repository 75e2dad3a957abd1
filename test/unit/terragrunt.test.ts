import { parseConfig } from '../../src/config/load.js';
import { sortFlags } from '../../src/modules/engines/terragrunt/flags.js';
import { refuseMocks } from '../../src/modules/engines/terragrunt/mocks.js';
import { toPlainRoot } from '../../src/modules/engines/terragrunt/plain-root.js';
import { localSource, unitSecrets } from '../../src/modules/engines/terragrunt/unit-code.js';

function plainRoot({ env = {}, init = [], plan = [], assumesRole = false, settings = {} }) {
  const prod = { engine: 'terragrunt', repo: '.', schedule: '@daily', owner: 'team', ...settings };
  const environment = parseConfig(JSON.stringify({ environments: { prod } }), '/c.yaml').environments.get('prod');
  const asked = { folder: '/top/copy', env: { KEPT: '1', ...env }, init, plan };
  return toPlainRoot({ environment, checkout: '/top' }, asked, { KEPT: '1' }, assumesRole);
}

test('variables keep their order, in any spelling', () => {
  const words = ['--var-file', 'a.tfvars', '-var=x=1\n2', '-parallelism', '4', '-lock=false', '-var', '-destroy'];
  expect(sortFlags('plan', words)).toMatchObject({
    kept: ['-var-file=a.tfvars', '-var=x=1\n2', '-var=-destroy'],
    refused: [],
  });
});

test.each([
  ...['-destroy', '--refresh-only', '-target=a.b', '-exclude=a.b', '-replace=a.b', '-state=x', 'x'].map((flag) => ({
    plan: [flag],
  })),
  ...['-migrate-state', '-force-copy', '-backend=false'].map((flag) => ({ init: [flag] })),
  { env: { TF_CLI_ARGS_plan: '-destroy' } },
])('%j is refused', (asked) => {
  expect(() => plainRoot(asked)).toThrow('would not be a plain plan');
});

test('a unit may assume its iam_role, and sets no other credential without a waiver', () => {
  const env = { AWS_ACCESS_KEY_ID: 'id', TF_VAR_a: '1' };
  const { environment, additions } = plainRoot({
    env,
    assumesRole: true,
    init: ['-backend-config=key=a=b', '-backend-config=b.hcl'],
  });
  expect(environment).toMatchObject({
    engine: 'opentofu',
    directory: 'copy',
    backendConfig: { key: 'a=b' },
    backendConfigFiles: ['b.hcl'],
  });
  expect([environment.env, additions.credentials]).toEqual([{ TF_VAR_a: '1' }, { AWS_ACCESS_KEY_ID: 'id' }]);
  expect(() => plainRoot({ env })).toThrow('set AWS_ACCESS_KEY_ID');
  expect(() => plainRoot({ env: { AWS_PROFILE: 'admin' }, assumesRole: true })).toThrow('set AWS_PROFILE');
  expect(plainRoot({ env, settings: { identity: { waiver: 'a trial' } } }).environment.env).toEqual(env);
});

test.each([
  [{ mock_outputs_merge_strategy_with_state: 'shallow' }, []],
  [{ mock_outputs_merge_strategy_with_state: 'deep_map_only' }, 'dependency.db.outputs.ports'],
  [{ skip: true, mock_outputs_allowed_terraform_commands: ['plan'] }, 'for dependency.db,'],
  [{ enabled: false }, [expect.stringContaining('never read')]],
])('mocks with %j', async (settings, expected) => {
  const terragrunt = {
    outputs: async () => [{ ports: {} }],
    renderText: async () => ({ inputs: { db: { ports: { a: 1 } } } }),
  };
  const rendered = {
    dependency: { db: { config_path: '../db', mock_outputs: { ports: { a: 1, b: 2 }, unused: 1 }, ...settings } },
  };
  const judged = refuseMocks(terragrunt as never, rendered, '/unit', 'dependency.db.outputs.ports');
  if (typeof expected === 'string') await expect(judged).rejects.toThrow(expected);
  else expect(await judged).toEqual(expected);
});

test('an input is secret by its name, as a sensitive output, or where it may have been decrypted', () => {
  const rendered = {
    inputs: { db: { password: 'by-name' }, size: 'small', vpc: 'vpc-1', key: 'output', other: 'unseen' },
  };
  const outputs = [{ vpc: { value: 'vpc-1', sensitive: false }, key: { value: 'output', sensitive: true } }];
  const secrets = (code) => [...new Set(unitSecrets(rendered, outputs, code))];
  expect(secrets('size = "small"')).toEqual(['by-name', 'output']);
  expect(secrets('size = "small"\nall = sops_decrypt_file("s.yaml")')).toEqual(['by-name', 'output', 'unseen']);
});

test.each([
  ['', '/top/unit'],
  ['../modules//app', '/top/modules/app'],
  ['/top/modules/app', '/top/modules/app'],
  ...[
    'git::https://example.com/m.git//a?ref=v1',
    'tfr:///a/b/aws?version=1.0.0',
    'github.com/a/b//c',
    'git@example.com:a/b',
  ].map((source) => [source, undefined]),
])('the source "%s" is at %s', (source, folder) => {
  expect(localSource('/top/unit', source)?.module).toBe(folder);
});
