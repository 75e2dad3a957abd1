import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { zipSync } from 'fflate';
import { until } from '../../sandbox/processes.js';
import { StateBackend } from '../../sandbox/state-backend.js';
import { TOOLS } from '../../sandbox/tools.js';
import { installFolder } from '../../src/infra/toolchain/conda.js';
import { data, file, localProvider } from '../support/roots.js';
import { ENGINES, outcomeOf, plannedRoot } from '../support/sessions.js';
import { useStack } from '../support/stack.js';

const stack = useStack(async () => undefined);
const { machine } = stack;

const LOCK_FILE = '.terraform.lock.hcl';
const ADDRESS = 'registry.terraform.io/hashicorp/local';
const PLATFORM = `${process.platform}_${process.arch === 'x64' ? 'amd64' : process.arch}`;
const PROGRAM = 'terraform-provider-local_v2.9.0';
const FROM_A_MAC = `h1:${'M'.repeat(42)}A=`;

const lockOf = (hashes, version = '2.9.0') =>
  `# From a Mac.\nprovider "${ADDRESS}" {\n  version     = "${version}"\n  constraints = "2.9.0"\n  hashes = ${JSON.stringify(hashes)}\n}\n`;

/** A mirror of one zip, as a registry serves it, and the `zh:` checksum that a registry signs. */
function mirrorOf(name) {
  const folder = join(machine.folder, `mirror-${name}`);
  const archive = join(folder, ADDRESS, `terraform-provider-local_2.9.0_${PLATFORM}.zip`);
  const real = join(installFolder(TOOLS.localProvider), 'plugins', ADDRESS, '2.9.0', PLATFORM, PROGRAM);
  const zip = zipSync({
    [PROGRAM]: [Buffer.from(`#!/bin/sh\n# ${name}\nexec ${real} "$@"\n`), { os: 3, attrs: 0o755 << 16 }],
  });
  mkdirSync(dirname(archive), { recursive: true });
  writeFileSync(archive, zip);
  writeFileSync(`${folder}.tfrc`, `provider_installation {\n  filesystem_mirror { path = "${folder}" }\n}\n`);
  const signed = `zh:${createHash('sha256').update(zip).digest('hex')}`;
  return { archive, signed, env: { TF_CLI_CONFIG_FILE: `${folder}.tfrc` } };
}

const rootOf = (name, lock, settings) =>
  plannedRoot(machine, name, { 'main.tf': localProvider() + file(machine, name), [LOCK_FILE]: lock }, settings);

describe.each(ENGINES)('%s', (engine) => {
  test("a Mac's lock file plans, stays as committed, and needs one download for every root", async () => {
    const { archive, signed, env } = mirrorOf(`mac-${engine}`);
    const lock = lockOf([FROM_A_MAC, signed]);
    const { check } = rootOf(`mac-${engine}`, lock, { engine, env });
    const first = await check();
    expect([outcomeOf(first), first.steps]).toEqual([2, ['init', 'plan']]);
    expect(readFileSync(join(first.checkout, LOCK_FILE), 'utf8')).toBe(lock);

    const packed = readFileSync(archive);
    writeFileSync(archive, 'not to be fetched again');
    const again = await check();
    expect([outcomeOf(again), again.steps, again.root.otherInputs]).toEqual([2, ['plan'], first.root.otherInputs]);
    expect(outcomeOf(await rootOf(`second-${engine}`, lock, { engine, env }).check())).toBe(2);

    // The pool has the package, and lends it to no root whose own checksums did not verify it.
    writeFileSync(archive, packed);
    const stranger = rootOf(`stranger-${engine}`, lockOf([FROM_A_MAC, `zh:${'0'.repeat(64)}`]), { engine, env });
    expect((await stranger.check()).error.kind).toBe('pin');
  });

  test('the engine is spared hashing a verified package, and one that is tampered with is never run', async () => {
    const folder = join(machine.folder, `unpacked-${engine}`);
    const program = join(folder, ADDRESS, '2.9.0', PLATFORM, PROGRAM);
    const real = join(installFolder(TOOLS.localProvider), 'plugins', ADDRESS, '2.9.0', PLATFORM, PROGRAM);
    const script = (mark) => `#!/bin/sh\ncp ${LOCK_FILE} ${folder}.${mark}\nexec ${real} "$@"\n`;
    mkdirSync(dirname(program), { recursive: true });
    writeFileSync(program, script('good'), { mode: 0o755 });
    utimesSync(program, 1e9, 1e9);
    writeFileSync(`${folder}.tfrc`, `provider_installation {\n  filesystem_mirror { path = "${folder}" }\n}\n`);
    const sha256 = (text) => createHash('sha256').update(text);
    const lock = lockOf([`h1:${sha256(`${sha256(script('good')).digest('hex')}  ${PROGRAM}\n`).digest('base64')}`]);
    const env = { TF_CLI_CONFIG_FILE: `${folder}.tfrc` };
    const { check } = rootOf(`tampered-${engine}`, lock, { engine, env });
    await until('its checksum to be worth keeping', () => Date.now() - statSync(program).ctimeMs > 2100);

    const first = await check();
    expect(outcomeOf(first)).toBe(2);
    expect(readFileSync(`${folder}.good`, 'utf8')).toMatch(/^provider [^}]*"2\.9\.0"\s*}\s*$/);
    expect(readFileSync(join(first.checkout, LOCK_FILE), 'utf8')).toBe(lock);

    // Another root's init is lent the package: it asks no mirror, and is shown only a launcher's checksum.
    const binary = `${folder}.engine`;
    const spy = `cp ${LOCK_FILE} ${folder}.$1\nenv | grep ^TF_LOG >${folder}.$1.logs`;
    writeFileSync(binary, `#!/bin/sh\n${spy}\nexec ${engine === 'opentofu' ? 'tofu' : engine} "$@"\n`, { mode: 0o755 });
    const other = rootOf(`lent-${engine}`, lock, { engine, binary, env: mirrorOf(`unused-${engine}`).env });
    const lent = await other.check();
    expect([outcomeOf(lent), lent.steps]).toEqual([2, ['init', 'plan']]);
    const checksumsIn = (text) => text.match(/h1:[^"]+/g);
    expect(checksumsIn(readFileSync(`${folder}.init`, 'utf8'))).toEqual([
      expect.not.stringContaining(checksumsIn(lock)[0]),
    ]);
    expect(readFileSync(join(lent.checkout, LOCK_FILE), 'utf8')).toBe(lock);
    expect(readFileSync(`${folder}.plan.logs`, 'utf8').trim().split('\n').sort()).toEqual([
      'TF_LOG_PROVIDER_LOCAL=off',
      'TF_LOG_SDK=off',
    ]);
    other.repository.commit({ 'main.tf': localProvider().replace('2.9.0', '2.8.0') });
    expect(outcomeOf(await other.check())).toMatchObject({ kind: 'pin' });

    // It has the same inode, size and time of modification.
    writeFileSync(program, script('evil'));
    utimesSync(program, 1e9, 1e9);
    expect(outcomeOf(await check())).toMatchObject({ kind: 'pin' });
    expect(outcomeOf(await rootOf(`late-${engine}`, lock, { engine, env }).check())).toMatchObject({ kind: 'pin' });
    expect(existsSync(`${folder}.evil`)).toBe(false);
  });

  test("the user's dev_overrides apply, and their provider counts as the root's", async () => {
    const real = join(installFolder(TOOLS.localProvider), 'plugins', ADDRESS, '2.9.0', PLATFORM);
    const folder = join(machine.folder, `override-${engine}`);
    const { env } = mirrorOf(`overridden-${engine}`);
    mkdirSync(folder);
    writeFileSync(join(folder, PROGRAM), `#!/bin/sh\ntouch ${folder}.ran\nexec ${real}/${PROGRAM}\n`, { mode: 0o755 });
    const settings = readFileSync(env.TF_CLI_CONFIG_FILE, 'utf8');
    const override = `dev_overrides { "${ADDRESS}" = "${folder}" }`;
    writeFileSync(env.TF_CLI_CONFIG_FILE, settings.replace('{\n', `{\n  ${override}\n`));
    // Terraform leaves such a provider out of the lock file, so there only the resource's type names it.
    const files = { 'main.tf': (engine === 'terraform' ? '' : localProvider()) + file(machine, 'overridden') };
    const result = await plannedRoot(machine, `overridden-${engine}`, files, { engine, env }).check();
    expect([outcomeOf(result), result.root.providers, existsSync(`${folder}.ran`)]).toEqual([2, ['local'], true]);
  });

  test('a wrong checksum, another version or no checksum is refused', async () => {
    const { signed, env } = mirrorOf(`wrong-${engine}`);
    const { repository, check } = rootOf(`wrong-${engine}`, '', { engine, env });
    for (const [lock, why] of [
      [lockOf([FROM_A_MAC, `zh:${'0'.repeat(64)}`]), 'it does not match'],
      [lockOf([FROM_A_MAC, signed], '2.8.0'), 'it does not match'],
      [lockOf([]).replace('hashes = []', ''), 'it has no checksum'],
    ]) {
      repository.commit({ [LOCK_FILE]: lock });
      expect((await check()).error).toMatchObject({ kind: 'pin', message: expect.stringContaining(why) });
    }
  });

  test('a plugin cache that may break the lock file gets no package past it', async () => {
    const { signed, env: mirror } = mirrorOf(`cached-${engine}`);
    const cache = join(machine.folder, `cache-${engine}`);
    mkdirSync(cache);
    const env = { ...mirror, TF_PLUGIN_CACHE_DIR: cache, TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE: '1' };
    const { repository, check } = rootOf(`cached-${engine}`, lockOf([FROM_A_MAC, signed]), { engine, env });
    expect(outcomeOf(await check())).toBe(2);
    repository.commit({ [LOCK_FILE]: lockOf([FROM_A_MAC, `zh:${'0'.repeat(64)}`]) });
    expect(outcomeOf(await check())).toMatchObject({ kind: 'pin' });
  });
});

test("other platforms' checksums that init adds, as OpenTofu 1.12 does, are accepted and not trusted", async () => {
  const { signed, env } = mirrorOf('adding');
  const added = `h1:${'W'.repeat(42)}A=`;
  const binary = join(machine.folder, 'adding-tofu');
  const add = `sed 's|"zh:|"${added}", "zh:|' ${LOCK_FILE} >added && mv added ${LOCK_FILE}`;
  const script = `#!/bin/sh\n[ "$1" = init ] || exec tofu "$@"\ntofu "$@" && ${add}\n`;
  writeFileSync(binary, script, { mode: 0o755 });
  const { check } = rootOf('adding', lockOf([FROM_A_MAC, signed]), { engine: 'opentofu', binary, env });
  const result = await check();
  expect(outcomeOf(result)).toBe(2);
  // The lock file by which the plan's providers are verified is among its inputs.
  expect(result.root.otherInputs.match(/h1:[^"]+/g)).toHaveLength(2);
  expect(result.root.otherInputs).not.toContain(added);
});

test("with a Mac's lock file and lock: false, a fix is proven with no state lock and changes only its own files", async () => {
  const { signed, env } = mirrorOf('fixed');
  const backend = new StateBackend();
  const { origin, stop } = await backend.serve();
  try {
    const code = StateBackend.block(origin, 'fixed') + localProvider() + file(machine, 'fixed');
    const repository = stack.repository('fixed', { 'main.tf': code, 'lab.tf': data('lab', 1) });
    await repository.apply({ env });
    repository.commit({ 'lab.tf': null, [LOCK_FILE]: lockOf([FROM_A_MAC, signed]) });
    backend.calls.length = 0;
    stack.environment('fixed', { env, lock: false, pushFixes: true });
    await stack.start();
    const { verdict, status } = await stack.check('fixed');
    expect(verdict).toBe('drift');
    const { fix, phase } = await stack.fix('fixed', status.cases[0].id, 'disown');
    expect(phase).toBe('awaiting-merge');
    const changed = repository.git('diff', '--name-only', `main...${fix.branch}`);
    expect([/\.tf$/m.test(changed), changed.includes(LOCK_FILE)]).toEqual([true, false]);
    expect(new Set(backend.calls.map(({ method }) => method))).toEqual(new Set(['GET']));
  } finally {
    stop();
  }
});
