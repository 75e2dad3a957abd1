import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { parseConfig } from '../../src/config/load.js';
import { reaches } from '../../src/domain/impact/paths.js';
import { findVersionRequest, satisfies } from '../../src/infra/toolchain/version-files.js';
import { loadEngine } from '../../src/modules/engines/index.js';
import { engineTool } from '../../src/modules/engines/terraform/code/root-inputs.js';

const folder = mkdtempSync(join(tmpdir(), 'driftwarden-'));
afterAll(() => rmSync(folder, { recursive: true }));

function repositoryOf(files) {
  const top = join(mkdtempSync(join(folder, 'above-')), 'top');
  mkdirSync(join(top, 'live/prod'), { recursive: true });
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(top, name)), { recursive: true });
    writeFileSync(join(top, name), content);
  }
  return top;
}

const requestOf = (files, engine = 'terraform') =>
  findVersionRequest(repositoryOf(files), 'live/prod', engineTool(engine));

test.each([
  ['.terraform-version', '1.9.8\n', '1.9.8'],
  ['.terraform-version', '\uFEFF# why\r\n\r\n v1.9.8 \r\n', '1.9.8'],
  ['.terraform-version', Buffer.from('\uFEFF1.10.0-rc1\r\n', 'utf16le'), '1.10.0-rc1'],
  ['.terraform-version', 'latest', 'latest'],
  ['.terraform-version', 'latest:^1.5', undefined],
  ['.terraform-version', 'min-required', undefined],
  ['.terraform-version', '../../bin', undefined],
  ['.terraform-version', '--help', undefined],
  ['.tool-versions', 'terraform-docs 0.19.0\r\nterraform\t1.9.8 1.5.7#old\r\n', '1.9.8'],
  ['.tool-versions', 'terraform path:./bin\n', undefined],
  ['.tool-versions', 'terraform {{exec(command="id")}}\n', undefined],
  ['mise.toml', '[tools]\nterraform = "1.10"\n', '1.10'],
  ['mise.toml', '\uFEFFtools.terraform = ["prefix:1.9", "1.5"]\r\n', '1.9'],
  ['.mise.toml', '[tools]\n"aqua:hashicorp/terraform" = { version = "1.9.8", postinstall = "id" }\n', '1.9.8'],
  ['.config/mise/config.toml', '[tools.terraform]\nversion = "1.9.8"\n', '1.9.8'],
  ['mise.toml', '[tools]\nterraform = 1.10\n', undefined],
  ['mise.toml', '[tools\nterraform = "1.9.8"\n', undefined],
])('%s with %j asks for %s', async (file, content, version) => {
  expect(await requestOf({ [file]: content })).toEqual({ file, version, disagreeing: [] });
});

test('the nearest file that names the engine counts, and one that disagrees beside it is named', async () => {
  const files = {
    '.terraform-version': '1.5.7',
    '.opentofu-version': '1.11.5',
    'live/mise.toml': '[tools]\nterraform = "1.9.8"\n',
    'live/.tool-versions': 'terraform 1.9.6\n',
    'live/prod/.tool-versions': 'nodejs 22.1.0\n',
    'live/prod/.terraform-version': '\n',
  };
  expect(await requestOf(files)).toEqual({
    file: 'live/mise.toml',
    version: '1.9.8',
    disagreeing: ['live/.tool-versions'],
  });
  expect(await requestOf(files, 'opentofu')).toMatchObject({ file: '.opentofu-version', version: '1.11.5' });
});

test('nothing outside the repository is read', async () => {
  const top = repositoryOf({ '../.terraform-version': '1.5.7', 'versions/terraform': '1.9.8' });
  const find = () => findVersionRequest(top, 'live/prod', engineTool('terraform'));
  symlinkSync('../../../.terraform-version', join(top, 'live/prod/.terraform-version'));
  expect(await find()).toBeUndefined();
  symlinkSync('../versions/terraform', join(top, 'live/.terraform-version'));
  expect(await find()).toMatchObject({ version: '1.9.8' });
});

test('the start of a version matches whole numbers, and no pre-release', () => {
  const versions = ['1.1.9', '1.10.0', '1.1.10-rc1'];
  expect(versions.filter((version) => satisfies(version, '1.1'))).toEqual(['1.1.9']);
  expect(versions.filter((version) => satisfies(version, 'latest'))).toEqual(['1.1.9', '1.10.0']);
});

test.each([
  [{ engine: 'terraform' }, ['live/.terraform-version', 'live/prod/mise.toml']],
  [{ engine: 'terraform', version: '1.9.8' }, ['live/prod/mise.toml']],
  [{ engine: 'terragrunt' }, ['live/prod/mise.toml', '.opentofu-version', '.terragrunt-version']],
])('with %j, a fix reaches the root through %j', async (settings, expected) => {
  const top = repositoryOf({
    'live/.terraform-version': '1.9.8',
    'live/prod/main.tf': '',
    'live/prod/terragrunt.hcl': '',
  });
  const prod = { repo: top, directory: 'live/prod', schedule: '@daily', owner: 'team', ...settings };
  const environment = parseConfig(JSON.stringify({ environments: { prod } }), 'c.yaml').environments.get('prod');
  const inputs = await (await loadEngine(settings.engine)).listInputs(top, environment);
  const paths = inputs.map((path) => relative(top, path));
  const changed = [
    'live/.terraform-version',
    'live/prod/mise.toml',
    '.terraform-version',
    'live/test/.terraform-version',
    '.opentofu-version',
    '.terragrunt-version',
  ];
  expect(changed.filter((file) => reaches([file], paths))).toEqual(expected);
});
