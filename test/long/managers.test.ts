import { createHash } from 'node:crypto';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import which from 'which';
import { serve } from '../../sandbox/loopback.js';
import { Supervised, until } from '../../sandbox/processes.js';
import { binary, binFolder, versionOf } from '../../sandbox/tools.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { CLI, execute } from '../support/cli.js';
import { localProvider } from '../support/roots.js';
import { useStack } from '../support/stack.js';

let mirror;
const asked = [];

function writeFiles(folder, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text, { mode: 0o755 });
  }
}

/** A company's mirror, on which every channel has one package. Its program starts the real Temporal CLI. */
async function startMirror(folder) {
  const index = {
    name: 'temporalio-cli',
    version: versionOf('temporal'),
    build: '0',
    build_number: 0,
    depends: [],
    subdir: 'noarch',
    noarch: 'generic',
  };
  const program = `#!/bin/sh\nexec ${binary('temporal')} "$@"\n`;
  const sha256 = (content) => createHash('sha256').update(content).digest('hex');
  const paths = [
    { _path: 'bin/temporal', path_type: 'hardlink', sha256: sha256(program), size_in_bytes: program.length },
  ];
  const files = {
    'info/index.json': JSON.stringify(index),
    'info/paths.json': JSON.stringify({ paths, paths_version: 1 }),
    'info/files': 'bin/temporal\n',
    'bin/temporal': program,
  };
  writeFiles(folder, files);
  const name = `${index.name}-${index.version}-0.tar.bz2`;
  // conda's own prefix has bzip2.
  const env = { PATH: [binFolder('conda'), process.env.PATH].join(delimiter) };
  await execute('tar', ['-cjf', name, ...Object.keys(files)], { cwd: folder, env });
  const archive = readFileSync(join(folder, name));
  const listed = {
    [name]: {
      ...index,
      size: archive.length,
      sha256: sha256(archive),
      md5: createHash('md5').update(archive).digest('hex'),
    },
  };
  return serve(async ({ url }, response) => {
    asked.push(url);
    const [, , subdir, file] = url.split('/');
    if (file === name) response.end(archive);
    else if (file !== 'repodata.json') response.writeHead(404).end();
    else
      response.end(
        JSON.stringify({ info: { subdir }, packages: subdir === 'noarch' ? listed : {}, 'packages.conda': {} }),
      );
  });
}

const stack = useStack(async () => {
  stack.repository('prod', {});
  stack.environment('prod');
  mirror = await startMirror(join(stack.folder, 'package'));
});
afterAll(() => mirror.stop());

/** A user who has only these programs, and who prefers another channel in each manager's settings. */
function createUser(name, programs) {
  const home = join(stack.folder, name);
  writeFiles(home, {
    '.condarc': `channels: [mine]\nchannel_alias: ${mirror.origin}\ncreate_default_packages: [absent]\npkgs_dirs: [${home}/pkgs]\n`,
    '.pixi/config.toml': `default-channels = ["mine"]\ndetached-environments = true\n[mirrors]\n"https://conda.anaconda.org/" = ["${mirror.origin}/"]\n`,
    'driftwarden.yaml': readFileSync(join(stack.folder, 'driftwarden.yaml'), 'utf8').replace('./prod', '../prod'),
  });
  mkdirSync(join(home, 'bin'));
  const basics = ['git', 'sh', 'bash', 'uname'].map((program) => [program, which.sync(program)]);
  for (const [program, path] of [...basics, ...Object.entries(programs)]) symlinkSync(path, join(home, 'bin', program));
  return {
    folder: home,
    cwd: home,
    env: { HOME: home, PATH: join(home, 'bin'), AWS_EC2_METADATA_DISABLED: 'true', CHECKPOINT_DISABLE: '1' },
  };
}

test.each(['conda', 'mamba', 'pixi'])(
  'with only %s, up installs Temporal from conda-forge and no other channel',
  async (manager) => {
    asked.length = 0;
    const up = new Supervised(
      [process.execPath, CLI, 'up', '--port=0'],
      createUser(manager, { [manager]: binary(manager) }),
    );
    await until('up', () => !up.isRunning || up.output.includes('Ready'));
    expect(up.output).toMatch(new RegExp(`from conda-forge with ${manager} .*Ready`, 's'));
    expect(await up.stop()).toBe(0);
    expect(asked).toContainEqual(expect.stringMatching(/\.tar\.bz2$/));
    expect(asked.filter((url) => !url.startsWith('/conda-forge/'))).toEqual([]);
  },
);

test("a failed install gives the manager's own reason", async () => {
  const user = createUser('unlucky', { mamba: binary('mamba') });
  writeFiles(user.folder, { '.condarc': `channel_alias: ${mirror.origin}/moved\npkgs_dirs: [${user.folder}/pkgs]\n` });
  expect(await execute(process.execPath, [CLI, 'up', '--port=0'], user)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/mamba could not install temporalio-cli.*\/moved\/conda-forge/s),
  });
});

test("with no manager, the sandbox uses the user's own engine, which fetches the providers", async () => {
  const own = join(stack.folder, 'own-terraform');
  const script = `#!/bin/sh\n[ "$1" = version ] && echo '{"terraform_version":"1.9.9"}' && exit\nexec ${binary('terraform')} "$@"\n`;
  writeFileSync(own, script, { mode: 0o755 });
  const { folder, env } = createUser('plain', { terraform: own });
  const root = `${localProvider()}resource "local_file" "a" {\n  filename = "${folder}/made"\n  content = "by the provider"\n}\n`;
  const program = `
    import { createMachine } from './sandbox/machine.ts';
    import { Repository } from './sandbox/repository.ts';
    import { installTools, versionOf } from './sandbox/tools.ts';
    await installTools(['terraform', 'localProvider']);
    const repository = new Repository(createMachine(), 'root');
    repository.commit({ 'main.tf': process.env.ROOT });
    await repository.apply();
    console.log(versionOf('terraform'));`;
  const result = await execute(process.execPath, ['--import', 'tsx', '--input-type=module', '-e', program], {
    cwd: packageFile('.'),
    env: { ...env, TMPDIR: folder, ROOT: root, TF_CLI_CONFIG_FILE: stack.machine.env.TF_CLI_CONFIG_FILE },
  });
  expect(result).toMatchObject({
    code: 0,
    stdout: '1.9.9\n',
    stderr: expect.stringContaining(`Using ${folder}/bin/terraform in place of`),
  });
  expect(readFileSync(join(folder, 'made'), 'utf8')).toBe('by the provider');
});
