import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createMachine } from '../../sandbox/machine.js';
import { Repository } from '../../sandbox/repository.js';
import { loadEngine } from '../../src/modules/engines/index.js';
import { fixContext } from '../support/fixing.js';

const machine = createMachine();
afterAll(() => rmSync(machine.folder, { recursive: true, force: true }));

const block = (head, ...lines) => `${head} {\n${lines.join('\n').replace(/^(?=.)/gm, '  ')}\n}\n`;
const thing = (name, ...lines) => block(`resource "terraform_data" "${name}"`, ...lines);
const call = (name, source, ...lines) => block(`module "${name}"`, `source = "${source}"`, ...lines);
const PLAN = ['plan', '-input=false', '-no-color', '-detailed-exitcode'];

/** Edits the state as a change by hand and a refresh would. `terraform_data` has no other live side. */
function editLive(file, address, edit) {
  const path = join(machine.folder, file);
  const state = JSON.parse(readFileSync(path, 'utf8'));
  const instances = state.resources.flatMap(({ module, name, instances: all }) =>
    all.filter(({ index_key: key }) => [module, name, key].filter((part) => part !== undefined).join(' ') === address),
  );
  expect(instances).toHaveLength(1);
  const typeOf = (value) => {
    if (Array.isArray(value)) return ['tuple', value.map(typeOf)];
    if (typeof value !== 'object') return typeof value === 'boolean' ? 'bool' : typeof value;
    return ['object', Object.fromEntries(Object.entries(value).map(([key, item]) => [key, typeOf(item)]))];
  };
  const value = edit(instances[0].attributes.input.value);
  Object.assign(
    instances[0].attributes,
    Object.fromEntries(['input', 'output'].map((name) => [name, { value, type: typeOf(value) }])),
  );
  writeFileSync(path, JSON.stringify(state));
}

async function draftFor(settings, siblings, effect = 'update-code', terms = {}) {
  const context = await fixContext(machine, settings);
  const others = siblings.map((sibling) => ({ ...context.environment, ...sibling }));
  const engine = await loadEngine(context.environment.engine);
  const draft = await engine.draft(effect, { ...context, siblings: others }, { targets: [], ...terms });
  expect(draft.obstacles).toEqual([]);
  return { ...draft, files: Object.fromEntries(draft.files), context };
}

const ROOT = {
  'variables.tf': block('variable "name"', 'description = "The environment."', 'type        = string'),
  'main.tf': [
    block('terraform', 'backend "local" {}'),
    thing(
      'web',
      'input = {',
      '  size  = "small"',
      '  ports = [80, 443]',
      '  tags  = { Name = var.name, Old = "x" }',
      '}',
    ),
    thing('worker', 'count = 2', 'input = 5'),
    call('jobs', './modules/wrapper'),
    call('mail', './modules/wrapper', '', 'for_each = toset(["in", "out"])'),
  ].join('\n'),
  'modules/wrapper/main.tf': call('this', '../queue'),
  'modules/queue/main.tf': thing('queue', 'input = {', '  delay = 5', '}'),
  'prod.tfvars': 'name = "prod"\n',
  'staging.tfvars.json': '{\n  "name": "staging"\n}\n',
};

describe.each([
  ['terraform', 'terraform'],
  ['opentofu', 'tofu'],
] as const)('with %s', (engine, program) => {
  test('edits by hand in a shared root reach only the variable file, and later ones reuse the variables', async () => {
    const repository = new Repository(machine, `files-${engine}`);
    repository.commit(ROOT);
    const files = { prod: 'prod.tfvars', staging: 'staging.tfvars.json' };
    const state = (name) => `${engine}-${name}.tfstate`;
    const run = async (name, ...words) => {
      const backend = `-backend-config=path=${join(machine.folder, state(name))}`;
      await repository.engine({ engine: program }, 'init', '-input=false', '-reconfigure', backend);
      return repository.engine({ engine: program }, ...words, `-var-file=${files[name]}`);
    };
    const settingsOf = (name) => ({
      varFiles: [files[name]],
      backendConfig: { path: join(machine.folder, state(name)) },
    });
    const fix = async (name, other) => {
      const settings = { engine, repo: repository.folder, ...settingsOf(name) };
      const draft = await draftFor(settings, [{ name: other, ...settingsOf(other) }]);
      repository.commit(draft.files);
      for (const environment of [name, other]) expect(await run(environment, ...PLAN)).toContain('No changes');
      await repository.engine({ engine: program }, 'fmt', '-check', '-recursive');
      return draft;
    };
    for (const name of ['prod', 'staging']) await run(name, 'apply', '-auto-approve');

    editLive(state('prod'), 'web', () => ({
      size: 'large',
      ports: [80, 443, 22],
      tags: { Name: 'prod', New: '${y}' },
    }));
    editLive(state('prod'), 'worker 1', () => 6);
    editLive(state('prod'), 'module.jobs.module.this queue', () => ({ delay: 60 }));
    editLive(state('prod'), 'module.mail["out"].module.this queue', () => ({ delay: 70 }));
    const first = await fix('prod', 'staging');
    expect(first.sharing).toMatchObject({ environments: ['staging'], isForAll: false });
    expect(first.files).not.toHaveProperty([files.staging]);

    editLive(state('staging'), 'web', (web) => ({ ...web, size: 'tiny', tags: { ...web.tags, More: 'z' } }));
    editLive(state('staging'), 'module.mail["in"].module.this queue', () => ({ delay: 1 }));
    expect(Object.keys((await fix('staging', 'prod')).files)).toEqual([files.staging]);
  });

  test('a root with workspaces gets its value and its import by workspace', async () => {
    const repository = new Repository(machine, `workspaces-${engine}`);
    const folder = `${engine}-workspaces`;
    const backend = block(
      'terraform',
      block('backend "local"', `workspace_dir = "${join(machine.folder, folder)}"`).trim(),
    );
    repository.commit({ 'main.tf': [backend, thing('web', 'input = { size = "small", ports = [80] }')].join('\n') });
    const run = (workspace, ...words) =>
      repository.engine({ engine: program, env: { TF_WORKSPACE: workspace } }, ...words);
    await repository.engine({ engine: program }, 'init', '-input=false');
    for (const workspace of ['prod', 'staging']) await run(workspace, 'apply', '-auto-approve');
    editLive(`${folder}/prod/terraform.tfstate`, 'web', () => ({ size: 'large', ports: [80, 22] }));

    // Nobody watches staging.
    const settings = { engine, repo: repository.folder, workspace: 'prod' };
    const update = await draftFor(settings, []);
    expect(update.sharing.unwatched).toEqual(['any other workspace of the root']);
    repository.commit(update.files);
    expect(await run('prod', ...PLAN)).toContain('No changes');

    const target = { id: 'by-hand', importId: 'by-hand', type: 'terraform_data' };
    repository.commit((await draftFor(settings, [], 'import', { targets: [target] })).files);
    expect(await run('prod', 'plan', '-no-color')).toContain('1 to import, 0 to add, 0 to change, 0 to destroy');
    expect(await run('staging', ...PLAN)).toContain('No changes');
    await run('prod', 'fmt', '-check');
  });

  test('an import in a shared root is switched on by its variable file', async () => {
    const repository = new Repository(machine, `import-${engine}`);
    const backend = block(
      'terraform',
      block('backend "local"', `path = "${machine.folder}/import-${engine}.tfstate"`).trim(),
    );
    repository.commit({ ...ROOT, 'main.tf': backend });
    const target = { id: 'by-hand', importId: 'by-hand', type: 'terraform_data' };
    const settings = { engine, repo: repository.folder, varFiles: ['prod.tfvars'] };
    const { files, notes } = await draftFor(settings, [], 'import', { targets: [target] });
    expect(files['prod.tfvars']).toContain('enable_imported_by_hand = true');
    expect(notes).toContainEqual(expect.stringMatching(/staging.tfvars.json.*no plan was made there/));

    repository.commit(files);
    const run = (...words) => repository.engine({ engine: program }, ...words);
    await run('init', '-input=false');
    await run('fmt', '-check');
    expect(await run('plan', '-no-color', '-var-file=prod.tfvars')).toContain('1 to import, 0 to add, 0 to change');
    expect(await run(...PLAN, '-var-file=staging.tfvars.json')).toContain('No changes');
  });
});

describe('with Terragrunt', () => {
  const SOURCE = [
    block('variable "size"', 'default = "small"'),
    block('variable "tags"', 'type = any'),
    thing('web', 'input = {', '  size  = var.size', '  tags  = var.tags', '  delay = 5', '}'),
  ].join('\n');

  async function twoUnits(name, source, files) {
    const repository = new Repository(machine, name);
    const state = `config = { path = "${machine.folder}/${name}-\${basename(path_relative_to_include())}.tfstate" }`;
    const unit =
      block('include "root"', 'path = find_in_parent_folders("root.hcl")') +
      `\n${block('terraform', `source = "${source}"`)}`;
    repository.commit({
      '.gitignore': '.terragrunt-cache/\n',
      'root.hcl':
        block(
          'remote_state',
          'backend = "local"',
          'generate = { path = "backend.tf", if_exists = "overwrite" }',
          state,
        ) + block('inputs =', 'tags = { Team = "web" }'),
      'live/prod/terragrunt.hcl': unit,
      'live/staging/terragrunt.hcl': unit,
      ...files,
    });
    const run = (environment, ...words) =>
      repository.engine(
        { engine: 'terragrunt', directory: `live/${environment}`, env: { TG_TF_PATH: 'terraform' } },
        ...words,
      );
    for (const environment of ['prod', 'staging']) await run(environment, 'apply', '-auto-approve');
    const settings = {
      engine: 'terragrunt',
      repo: repository.folder,
      directory: 'live/prod',
      terragrunt: { engine: 'terraform' },
    };
    const fix = async (siblings) => {
      const draft = await draftFor(settings, siblings);
      repository.commit(draft.files);
      for (const environment of ['prod', 'staging']) expect(await run(environment, ...PLAN)).toContain('No changes');
      return draft;
    };
    return { fix, unit };
  }

  test("a literal of the source, a default and an included input are set in the unit's own inputs", async () => {
    const { fix, unit } = await twoUnits('units', '../../modules//web', { 'modules/web/main.tf': SOURCE });
    editLive('units-prod.tfstate', 'web', () => ({ size: 'large', tags: { Team: 'web', Cost: '1' }, delay: 60 }));
    const { files, sharing } = await fix([{ name: 'staging', directory: 'live/staging' }]);
    expect(Object.keys(files).sort()).toEqual(['live/prod/terragrunt.hcl', 'modules/web/main.tf']);
    expect(files['live/prod/terragrunt.hcl']).toMatch(/^inputs = \{.*web_input_delay += 60/ms);
    expect([files['live/prod/terragrunt.hcl'].startsWith(unit), sharing.environments]).toEqual([true, ['staging']]);
  });

  test('a source that is downloaded is changed by its inputs', async () => {
    const modules = new Repository(machine, 'catalog');
    modules.commit({ 'web/main.tf': SOURCE });
    const { fix } = await twoUnits('fetched', `git::file://${modules.folder}//web?ref=main`, {});
    editLive('fetched-prod.tfstate', 'web', (web) => ({ ...web, size: 'large', tags: { Team: 'data' } }));
    const { files, sharing } = await fix([]);
    expect([Object.keys(files), sharing.unwatched]).toEqual([['live/prod/terragrunt.hcl'], ['the unit live/staging']]);
  });
});
