import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { serve } from '../../sandbox/loopback.js';
import { HcpApi, tokenInEnvironment } from '../../src/modules/engines/terraform/run/hcp/api.js';
import { readHcpSettings } from '../../src/modules/engines/terraform/run/hcp/settings.js';
import { HcpWorkspace } from '../../src/modules/engines/terraform/run/hcp/workspace.js';
import { lockFileChanges } from '../../src/modules/engines/terraform/run/lock-file.js';
import { takesVariables } from '../../src/modules/engines/terraform/run/program.js';
import { scratchFolder } from '../support/cli.js';

const { folder } = scratchFolder();
let count = 0;
function rootOf(files, more = {}) {
  const root = join(folder, `root-${++count}`);
  for (const [name, content] of Object.entries<string | Buffer>(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  }
  return {
    root,
    isTofu: false,
    env: { HOME: root },
    workspace: 'default',
    backendConfig: [],
    variableFlags: [],
    ...more,
  };
}
const cloud = (workspaces) =>
  `terraform {\n  cloud {\n    hostname = "hcp.invalid"\n    organization = "acme"\n    workspaces {\n      ${workspaces}\n    }\n  }\n}\n`;
const remote = (workspaces) => cloud(workspaces).replace('cloud {', 'backend "remote" {');
const named = (name) => cloud(`name = "${name}"`);
const computed = `${cloud('name = var.name')}variable "name" {\n  default = "default"\n}\n`;
const inJson = (workspaces) => JSON.stringify({ terraform: { backend: { remote: { workspaces } } } });

test.each([
  ['a file with a BOM and CRLF', { 'a.tf': `\ufeff${named('a').replaceAll('\n', '\r\n')}` }, {}, 'a'],
  ['JSON', { 'a.tf.json': inJson({ name: 'a' }) }, {}, 'a'],
  ['JSON with a list', { 'a.tf.json': inJson([{ name: 'a' }]) }, {}, 'a'],
  ['an override', { 'a_override.tf': named('b'), 'z.tf': named('a') }, {}, 'b'],
  [
    'an override to another backend',
    { 'override.tf': 'terraform {\n  backend "s3" {}\n}\n', 'z.tf': named('a') },
    {},
    undefined,
  ],
  ["OpenTofu's file, for Terraform", { 'a.tf': named('a'), 'a.tofu': named('b') }, {}, 'a'],
  ["OpenTofu's file, for OpenTofu", { 'a.tf': named('a'), 'a.tofu': named('b') }, { isTofu: true }, 'b'],
  ['the environment over a default', { 'a.tf': computed }, { env: { TF_VAR_name: 'env' } }, 'env'],
  [
    'a file over the environment',
    { 'a.tf': computed, 'terraform.tfvars': 'name = "file"' },
    { env: { TF_VAR_name: 'env' } },
    'file',
  ],
  [
    'the last flag',
    { 'a.tf': computed, 'b.tfvars': 'name = "file"' },
    { variableFlags: ['-var-file=b.tfvars', '-var=name=flag'] },
    'flag',
  ],
])("the workspace's name is read from %s", async (_, files, more, name) => {
  expect((await readHcpSettings(rootOf(files, more)))?.name).toBe(name);
});

test.each([
  [
    'a name that cannot be worked out',
    cloud('name = file("name.txt")'),
    'default',
    /"workspaces" could not be worked out/,
  ],
  ['a name and another workspace', named('a'), 'b', /Remove "workspace"/],
  ['a prefix and no workspace', remote('prefix = "app-"'), 'default', /Set "workspace", without the prefix "app-"/],
  ['a workspace with its prefix', remote('prefix = "app-"'), 'app-a', /Leave the prefix "app-" out/],
  ['no token', named('a'), 'default', /no API token for hcp.invalid. Set TF_TOKEN_hcp_invalid/],
])('%s is refused before any call', async (_, code, workspace, message) => {
  await expect(HcpWorkspace.of(rootOf({ 'a.tf': code }, { workspace }))).rejects.toThrow(message);
});

test('a token is found as the engine finds it', async () => {
  expect(tokenInEnvironment('tfe.my-corp.invalid', { TF_TOKEN_TFE_my__corp_invalid: 'a' })).toBe('a');
  expect(tokenInEnvironment('tfe.invalid', { TF_TOKEN_other_invalid: 'a' })).toBeUndefined();
  const saved = JSON.stringify({ credentials: { 'hcp.invalid': { token: 'saved' } } });
  const request = rootOf({ 'a.tf': named('a'), '.terraform.d/credentials.tfrc.json': saved });
  const settings = await readHcpSettings(request);
  const tokenWith = async (env, token = '') =>
    (await HcpApi.open({ ...settings, token }, { ...request.env, ...env })).token;
  expect(await tokenWith({})).toBe('saved');
  expect(await tokenWith({ TF_TOKEN_hcp_invalid: 'variable' })).toBe('variable');
  expect(await tokenWith({ TF_TOKEN_hcp_invalid: 'variable' }, 'block')).toBe('block');
});

test.each([
  [401, '{}', /refused the API token/, undefined],
  [503, '', /with 503/, true],
  [200, '<html>Sign in</html>', /not JSON/, false],
])("the answer %s from the CLI configuration's host is no workspace", async (status, body, message, transient) => {
  const { origin, stop } = await serve(async (_, response) => void response.writeHead(status).end(body));
  const settings = `host "hcp.invalid" {\n  services = { "tfe.v2" = "${origin}/api/v2/" }\n}\ncredentials "hcp.invalid" {\n  token = "t"\n}\n`;
  const workspace = await HcpWorkspace.of(rootOf({ 'a.tf': named('a'), '.terraformrc': settings }));
  const failure = await workspace
    .admit()
    .catch((error) => error)
    .finally(stop);
  expect([failure.message, failure.details.transient]).toEqual([expect.stringMatching(message), transient]);
});

test.each([
  ['init', true, '1.7.9', false],
  ['show', true, '1.8.0', true],
  ['workspace list', true, '1.12.0-rc1', true],
  ['show', false, '1.9.8', false],
  ['show', false, '1.15.0', true],
  ['workspace list', false, '1.15.5', false],
  ['plan -refresh=false -lock=false', false, '1.0.0', true],
])('whether %s takes variables (OpenTofu: %s, %s)', (subcommand, isTofu, version, takes) => {
  expect(takesVariables(subcommand, isTofu, version)).toBe(takes);
});

test.each([
  ['1.0.0', 'h1:a,zh:b', 'h1:a,h1:c,zh:b', []],
  ['1.0.1', 'h1:a,zh:b', 'h1:a,h1:c,zh:b', ['p would move to 1.0.1']],
  ['1.0.0', 'h1:a,zh:b', 'h1:c,zh:b', ['a checksum of p would be dropped']],
  ['1.0.0', 'h9:a', 'h1:c,h9:a', ['it has no checksum of p']],
])('a lock file that moves to %s, and from %s to %s', (version, committed, hashes, changes) => {
  const before = new Map([['p', { version: '1.0.0', hashes: committed }]]);
  expect(lockFileChanges(before, new Map([['p', { version, hashes }]]))).toEqual(changes);
});
