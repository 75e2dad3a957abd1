import { readPlan } from '../../src/modules/engines/terraform/plan/read-plan.js';
import { analyse } from '../../src/domain/plan/analyse.js';
import { CLOUD_RULES } from '../../src/modules/clouds/index.js';
import { keyedHash } from '../support/plans.js';
import { data, localBackend } from '../support/roots.js';
import { plannedRoot } from '../support/sessions.js';
import { useStack } from '../support/stack.js';

const stack = useStack(async () => undefined);

const NAMES = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];
const replaced = (version) =>
  NAMES.map((name) => `resource "terraform_data" "${name}" {\n  triggers_replace = ${version}\n}\n`).join('');

// Each reader takes a hash of the id, so that the old value does not give its source away.
const READERS = `
locals {
  plain = md5(terraform_data.a.id)
  chain = upper(local.plain)
  ids   = { b = { hash = md5(terraform_data.b.id) }, c = { hash = md5(terraform_data.c.id) } }
  which = "b"
}
${data('chained', 'local.chain')}${data('by_key', 'local.ids["b"].hash')}${data('by_name', 'local.ids.c.hash')}
${data('by_variable', 'local.ids[local.which].hash')}${data('returned', 'local.returned')}${data('clock', 'local.now')}
locals {
  returned = module.child.passed
  now      = timestamp()
}
resource "terraform_data" "looped" {
  for_each = { only = md5(terraform_data.d.id) }
  input    = each.value
}
resource "terraform_data" "triggered" {
  lifecycle {
    replace_triggered_by = [terraform_data.e]
  }
}
module "child" {
  source = "./child"
  given  = { used = md5(terraform_data.f.id), passed = md5(terraform_data.g.id) }
}
`;
const CHILD = `variable "given" {}
locals {
  used = var.given.used
}
${data('inner', 'local.used')}output "passed" {
  value = var.given.passed
}
`;

test('a check names the true source behind a local, each.value, a module and a trigger', async () => {
  const files = { 'main.tf': READERS, 'child/main.tf': CHILD, 'backend.tf': localBackend(stack, 'sources') };
  const { repository, check } = plannedRoot(stack.machine, 'sources', { ...files, 'sources.tf': replaced(1) });
  await repository.apply();
  repository.commit({ 'sources.tf': replaced(2) });
  const { plan, planJson, error } = await check({}, { shows: true });
  expect(error).toBeUndefined();

  for (const read of [plan, readPlan(planJson, 'The stored plan', true)]) {
    const { findings } = analyse(read, { keyedHash }, CLOUD_RULES).report;
    const short = (address) => address.replace('terraform_data.', '');
    const found = findings.map(({ address, cause, sources }) => [short(address), sources?.map(short).join() ?? cause]);
    expect(Object.fromEntries(found.filter(([name]) => !NAMES.includes(name)))).toEqual({
      chained: 'a',
      by_key: 'b',
      by_name: 'c',
      by_variable: 'b,c',
      'looped["only"]': 'd',
      triggered: 'e',
      'module.child.inner': 'f',
      returned: 'g',
      clock: 'undetermined',
    });
  }
});
