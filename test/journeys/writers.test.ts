import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createMachine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { analyse } from '../../src/domain/plan/analyse.js';
import { FindingOutcomes } from '../../src/domain/proof/outcomes.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { draftAdopt } from '../../src/modules/engines/terraform/fixes/adopt/index.js';
import { draftDisown } from '../../src/modules/engines/terraform/fixes/disown/index.js';
import { draftNoise } from '../../src/modules/engines/terraform/fixes/noise.js';
import { readMuter } from '../../src/services/check/work-folder.js';
import { execute } from '../support/cli.js';
import { fixContext } from '../support/fixing.js';
import { withOriginsFound } from '../support/orphans.js';
import { data, localBackend, localProvider } from '../support/roots.js';

const machine = createMachine();
afterAll(() => rmSync(machine.folder, { recursive: true }));

/** Applies the first code, and plans the last. */
async function estate(name, engine, applied, ...later) {
  const repository = new Repository(machine, name);
  const pipeline = { engine: engine === 'opentofu' ? 'tofu' : 'terraform', directory: 'prod' } as const;
  repository.commit({ 'prod/backend.tf': localBackend(machine, name), ...applied });
  await repository.apply(pipeline);
  for (const files of later) repository.commit(files);
  const context = () => fixContext(machine, { engine, repo: repository.folder, directory: 'prod' });
  return { repository, pipeline, context };
}

async function planOf({ trials }, files) {
  const trial = await trials.plan(files);
  if ('failure' in trial) throw new Error(JSON.stringify([trial.failure.message, trial.failure.details]));
  return trial;
}

const planned = ({ plan }, wanted) =>
  plan.resources
    .filter(({ action }) => action === wanted)
    .map(({ address, previousAddress }) => previousAddress ?? address)
    .sort();

const block = (head, ...lines) => `${head} {\n${lines.map((line) => `  ${line}\n`).join('')}}\n`;
const thing = (name, ...lines) => block(`resource "terraform_data" "${name}"`, ...lines);
const call = (name, folder, ...lines) => block(`module "${name}"`, `source = "../${folder}"`, ...lines);
const each = (...keys) => `for_each = toset(${JSON.stringify(keys)})`;
const destroying = (from) => block('removed', `from = ${from}`, 'lifecycle {', '  destroy = true', '}');
const KEYED = block('variable "keys"', 'default = ["a"]') + thing('keyed', 'for_each = toset(var.keys)');

describe.each(['terraform', 'opentofu'])('with %s', (engine) => {
  test('every form of disown forgets its orphans, and leaves their siblings and other cases alone', async () => {
    const odd = 'b "$${x}"';
    const before = [
      ...['plain', 'doomed', 'repeated'].map((name) => thing(name)),
      thing('keyed', each('a', odd, 'other')),
      thing('counted', 'count = 2'),
      thing('single', 'count = 2'),
      call('whole', 'small'),
      call('split', 'small', each('mine', 'other')),
      call('many', 'small', each('a', 'b')),
      call('child', 'child', 'keys = ["a", "b"]'),
    ];
    const after = [
      destroying('terraform_data.doomed'),
      thing('repeated', each()),
      thing('keyed', each('a')),
      thing('counted', 'count = 1'),
      thing('single'),
      call('many', 'small', each('a')),
      call('child', 'child'),
    ];
    const { repository, pipeline, context } = await estate(
      `disown-${engine}`,
      engine,
      {
        'prod/main.tf': before.join(''),
        'small/main.tf': thing('one'),
        'child/main.tf': KEYED + thing('gone') + thing('doomed'),
      },
      { 'prod/main.tf': after.join(''), 'child/main.tf': KEYED + destroying('terraform_data.doomed') },
    );
    const all = await context();
    const orphans = all.findings.filter(({ action }) => action === 'delete');
    const findings = orphans.filter(({ address }) => !address.includes('other'));
    const others = orphans.filter((finding) => !findings.includes(finding));
    expect([findings.length, others.length]).toEqual([12, 2]);

    const { files, obstacles } = await draftDisown({ ...all, findings });
    const trial = await planOf(all, files);
    const addresses = (some) => some.map(({ address }) => address).sort();
    expect([obstacles, planned(trial, 'forget')]).toEqual([[], addresses(findings)]);
    expect([planned(trial, 'delete'), planned(trial, 'create')]).toEqual([addresses(others), []]);
    expect(files.get('prod/disowned.tf').match(/from = (module\.whole|module\.many\["b"\])\n/g)).toHaveLength(2);
    expect(files.get('prod/main.tf')).toBe(after.slice(1).join(''));

    repository.commit(Object.fromEntries(files));
    await repository.apply(pipeline);
    const later = await context();
    const fates = new FindingOutcomes(all.index, {
      plan: later.plan,
      forgotten: later.root.forgotten,
      codeMoved: true,
    });
    const outcomesOf = (some) => [...new Set(some.flatMap((finding) => fates.of(finding, undefined)))];
    expect([later.findings, outcomesOf(findings), outcomesOf(others)]).toEqual([[], ['disowned'], ['deleted']]);
  });

  test('adopt brings back blocks, keys, counts and a module with all that they need, and the plan exits 0', async () => {
    const teams = (...lines) => block('locals', 'teams = {', ...lines, '}');
    const main = (count, ...lines) =>
      [
        teams(...lines),
        thing('team', 'for_each = local.teams', 'input = each.value'),
        thing('node', `count = ${count}`),
      ].join('\n');
    const lab = [
      block('variable "size"', 'type = string'),
      block('locals', 'label = templatefile("${path.module}/label.tftpl", { size = var.size })'),
      `# The lab's own.\n${data('lab', '"${local.label} ${module.net.id}"')}`,
      call('net', 'net', 'keys = ["a", "b"]'),
    ].join('\n');
    const applied = {
      'prod/main.tf': main(3, '  red = 1', '  # Until the audit.', '  blue = 2 # two'),
      'prod/lab.tf': lab,
      'prod/label.tftpl': 'size ${size}',
      'prod/terraform.tfvars': 'size = "large"\n',
      'net/main.tf': KEYED + block('output "id"', 'value = terraform_data.keyed["a"].id'),
    };
    const dropped = Object.fromEntries(Object.keys(applied).map((name) => [name, null]));
    const { context } = await estate(
      `adopt-${engine}`,
      engine,
      applied,
      { ...dropped, 'prod/main.tf': main(2, '  red = 1') },
      { 'prod/main.tf': `# Teams.\n${main(1, '  red = 1')}` },
    );
    const all = await withOriginsFound(await context());
    const { files, obstacles } = await draftAdopt(all);
    expect([obstacles, Object.fromEntries(files)]).toEqual([
      [],
      { ...applied, 'prod/main.tf': `# Teams.\n${applied['prod/main.tf']}` },
    ]);
    expect((await planOf(all, files)).exitCode).toBe(0);
  });
});

test('the form for OpenTofu before 1.10 forgets there, and the commands for an older engine take only the orphan', async () => {
  const { repository, pipeline, context } = await estate(
    'old',
    'opentofu',
    { 'prod/main.tf': thing('keyed', each('a', "it's $HOME")) },
    { 'prod/main.tf': thing('keyed', each('a')) },
  );
  const all = await context();
  const asVersion = (engineVersion) => draftDisown({ ...all, root: { ...all.root, engineVersion } });
  const { files } = await asVersion('1.9.4');
  expect(files.get('prod/disowned.tf')).not.toContain('lifecycle');
  expect(planned(await planOf(all, files), 'forget')).toEqual([`terraform_data.keyed["it's $HOME"]`]);

  const { commands, files: none } = await asVersion('1.6.3');
  await execute('sh', ['-c', commands.join('\n')], { cwd: repository.folder, env: machine.env });
  expect([none.size, (await repository.engine(pipeline, 'state', 'list')).trim()]).toEqual([
    0,
    'terraform_data.keyed["a"]',
  ]);
});

test('adopt offers nothing that would make again what has been destroyed', async () => {
  const { repository, pipeline, context } = await estate(
    'destroyed',
    'terraform',
    { 'prod/main.tf': thing('keyed', each('a', 'b')) },
    { 'prod/main.tf': null },
  );
  await repository.apply({ ...pipeline, flags: ['-target=terraform_data.keyed["b"]'] });
  const { files, obstacles } = await draftAdopt(await withOriginsFound(await context()));
  const why = expect.stringMatching(/also declares terraform_data.keyed\["b"\].*git show '\w{40}\^:prod\/main.tf'/);
  expect([files.size, obstacles]).toEqual([0, [{ address: 'terraform_data.keyed["a"]', file: 'prod/main.tf', why }]]);
});

test('adopt brings back a provider that only the orphan needs, with its lock', async () => {
  const reader = block('data "local_file" "seed"', 'provider = local.second', 'filename = "backend.tf"');
  const code = [
    localProvider(),
    block('provider "local"', 'alias = "second"'),
    reader,
    data('lab', 'data.local_file.seed.id'),
  ];
  const { repository, pipeline, context } = await estate('locked', 'terraform', { 'prod/lab.tf': code.join('\n') });
  const lock = readFileSync(join(repository.folder, 'prod/.terraform.lock.hcl'), 'utf8');
  await repository.engine(pipeline, 'state', 'rm', 'data.local_file.seed');
  repository.commit({ 'prod/lab.tf': null, 'prod/.terraform.lock.hcl': lock.slice(0, lock.indexOf('provider')) });
  const all = await withOriginsFound(await context());
  const { files } = await draftAdopt(all);
  expect(Object.fromEntries(files)).toEqual({ 'prod/lab.tf': code.join('\n'), 'prod/.terraform.lock.hcl': lock });
  expect((await planOf(all, files)).exitCode).toBe(0);
});

test('the rules that noise writes mute a perpetual diff, and what follows from it', async () => {
  const code =
    data('stamp', '{ name = "a", "last seen" = timestamp() }') +
    block('output "seen"', 'value = terraform_data.stamp.output');
  const { repository, context } = await estate('noise', 'terraform', { 'prod/main.tf': code });
  const all = await context();
  const { files } = await draftNoise(all, { reason: 'it is a clock', expires: '2031-01-31' });
  repository.commit(Object.fromEntries(files));
  const muter = await readMuter(repository.folder, 'prod', '2031-01-31T00:00:00.000Z');
  const { report } = analyse(all.plan, { keyedHash: String, muter }, CLOUD_RULES);
  expect([all.findings.length, report.findings, report.noiseRules]).toMatchObject([2, [], [{ problem: 'expiring' }]]);
});
