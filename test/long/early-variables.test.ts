import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createMachine } from '../../sandbox/machine.js';
import { data } from '../support/roots.js';
import { ENGINES, outcomeOf, plannedRoot } from '../support/sessions.js';

const machine = createMachine();
afterAll(() => rmSync(machine.folder, { recursive: true, force: true }));

const PHRASE = 'correct-horse-battery-staple';
const localState = (path) => `terraform {\n  backend "local" {\n    path = ${path}\n  }\n}\n`;
const fromFile = (engine, file) => ({ engine, initFlags: [`-var-file=${file}`], flags: [`-var-file=${file}`] });

const ENCRYPTION = `variable "phrase" {}
locals {
  phrase = var.phrase
}
terraform {
  encryption {
    key_provider "pbkdf2" "main" {
      passphrase = local.phrase
      iterations = 200000
    }
    method "aes_gcm" "main" {
      keys = key_provider.pbkdf2.main
    }
    state {
      method = method.aes_gcm.main
    }
    plan {
      method = method.aes_gcm.main
    }
  }
}
`;

test("OpenTofu's encrypted state and plan are read in a workspace, and the passphrase is a secret", async () => {
  const states = join(machine.folder, 'encrypted-states');
  const backend = `terraform {\n  backend "local" {\n    workspace_dir = "${states}"\n  }\n}\n`;
  // A value that no variable takes makes the engine print a warning.
  const files = { 'main.tf': ENCRYPTION + backend + data('a', 1), 'prod.tfvars': `phrase = "${PHRASE}"\nunused = 1\n` };
  const settings = { engine: 'opentofu', varFiles: ['prod.tfvars'], workspace: 'prod' };
  const { repository, check } = plannedRoot(machine, 'encrypted', files, settings);
  await repository.engine({ engine: 'tofu' }, 'init', '-var-file=prod.tfvars');
  await repository.engine({ engine: 'tofu' }, 'workspace', 'new', '-var-file=prod.tfvars', 'prod');
  await repository.engine({ engine: 'tofu' }, 'apply', '-auto-approve', '-var-file=prod.tfvars');
  expect(readFileSync(join(states, 'prod/terraform.tfstate'), 'utf8')).toContain('encrypted_data');

  repository.commit({ 'main.tf': ENCRYPTION + backend + data('a', 2) });
  const result = await check({ lock: false }, { shows: true });
  expect(outcomeOf(result)).toBe(2);
  expect(result.plan.resources).toMatchObject([{ action: 'update', before: { input: 1 }, after: { input: 2 } }]);
  expect(result.secrets).toContain(PHRASE);

  repository.commit({ 'prod.tfvars': `phrase = "${PHRASE}-wrong"\n` });
  const wrong = await check();
  expect(JSON.stringify(wrong.error)).toMatch(/decrypt/);
  expect(JSON.stringify(wrong.error) + wrong.log).not.toContain(PHRASE);
});

test("a var file that overrides a backend's default selects that state, and a change to it is followed", async () => {
  const code = `variable "stage" {\n  default = "dev"\n}\n${localState(`"${machine.folder}/\${var.stage}.tfstate"`)}`;
  const files = { 'main.tf': code + data('a', 1), 'stage.tfvars': 'stage = "prod"\n' };
  const { repository, check } = plannedRoot(machine, 'staged', files, {
    engine: 'opentofu',
    varFiles: ['stage.tfvars'],
  });
  await repository.apply(fromFile('tofu', 'stage.tfvars'));
  const prod = await check();
  expect([outcomeOf(prod), prod.root.stateKey]).toEqual([0, join(machine.folder, 'prod.tfstate')]);
  repository.commit({ 'stage.tfvars': 'stage = "test"\n' });
  const other = await check();
  expect([outcomeOf(other), other.root.stateKey]).toEqual([2, join(machine.folder, 'test.tfstate')]);
});

test.each(ENGINES)(
  "%s takes a module's source from a var file, and follows a change to it",
  async (engine, command) => {
    const variable = `variable "size" {\n  type = string\n  ${engine === 'terraform' ? 'const = true' : ''}\n}\n`;
    const files = {
      'main.tf': `${variable}${localState(`"${machine.folder}/${engine}.tfstate"`)}module "app" {\n  source = "./\${var.size}"\n}\n`,
      'small/main.tf': data('a', 1),
      'large/main.tf': data('a', 2),
      'prod.tfvars': 'size = "small"\nunused = 1\n',
    };
    const { repository, check } = plannedRoot(machine, `sized-${engine}`, files, { engine, varFiles: ['prod.tfvars'] });
    await repository.apply(fromFile(command, 'prod.tfvars'));
    expect(outcomeOf(await check({ lock: false }))).toBe(0);
    repository.commit({ 'prod.tfvars': 'size = "large"\nunused = 1\n' });
    const result = await check({}, { shows: true });
    expect(outcomeOf(result)).toBe(2);
    expect(result.plan.resources).toMatchObject([{ address: 'module.app.terraform_data.a', after: { input: 2 } }]);
    expect(result.root.paths).toContain('large');
  },
);

test("a Terragrunt unit's var files reach its own encrypted state and a dependency's", async () => {
  const commands = '["init", "plan", "apply", "output"]';
  const unit = `terraform {\n  extra_arguments "keys" {\n    commands = ${commands}\n    required_var_files = ["\${get_repo_root()}/keys.tfvars"]\n  }\n}\n`;
  const root = (name) => ENCRYPTION + localState(`"${machine.folder}/unit-${name}.tfstate"`);
  const files = {
    '.gitignore': '.terragrunt-cache/\n',
    'keys.tfvars': `phrase = "${PHRASE}"\n`,
    'network/terragrunt.hcl': unit,
    'network/main.tf': `${root('network')}output "size" {\n  value = "large"\n}\n`,
    'app/terragrunt.hcl': `${unit}dependency "network" {\n  config_path = "../network"\n}\ninputs = { size = dependency.network.outputs.size }\n`,
    'app/main.tf': `${root('app')}variable "size" {}\n${data('a', 'var.size')}`,
  };
  const { repository, check } = plannedRoot(machine, 'units', files, { engine: 'terragrunt', directory: 'app' });
  await repository.engine({ engine: 'terragrunt', directory: 'network' }, 'apply', '-auto-approve');
  const result = await check({}, { shows: true });
  expect(outcomeOf(result)).toBe(2);
  expect(result.plan.resources).toMatchObject([{ after: { input: 'large' } }]);
});
