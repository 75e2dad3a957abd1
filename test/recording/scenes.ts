import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SUBSCRIPTION } from '../../sandbox/azure/cloud.js';
import { deploy } from '../../sandbox/azure/pipeline.js';
import { until } from '../../sandbox/processes.js';
import { binary } from '../../sandbox/tools.js';
import { groupOf, inGroupOf } from '../support/azure-root.js';
import { exampleFiles } from '../support/bicep.js';
import { azureProvider, data, file, localBackend, localProvider } from '../support/roots.js';
import type { Stack } from '../support/stack.js';

/** Between them these reach every phase and write every format. Each has an environment of its own name. */
export function scenesOn(stack: Stack): Record<string, (name: string) => Promise<unknown>> {
  async function applied(name, files, settings = {}, options = {}) {
    const repository = stack.repository(name, { 'backend.tf': localBackend(stack, name), ...files });
    await repository.apply(options);
    stack.environment(name, { branchPoll: '2s', ...settings });
    return repository;
  }
  const casesOf = async (name) => (await stack.check(name)).status.cases;
  const untilPhase = (name, wanted) => stack.untilStatus(name, ({ phase }) => phase === wanted);
  const withFile = (name) => ({ 'provider.tf': localProvider(), 'file.tf': file(stack, name) });
  const deleteFile = (name) => rmSync(join(stack.folder, `${name}.txt`));
  const caller = ['--caller', 'the clean-up job'];

  return {
    async inventory(name) {
      await stack.azure.put('oncall', groupOf(name), { location: 'centralus' });
      await applied(name, { 'main.tf': data('app', 1) }, { scope: { resourceGroups: [`rg-${name}`] }, watch: false });
      await stack.check(name);
      await stack.json('unmanaged', name);
    },

    async azure(name) {
      const actionGroup = { id: inGroupOf('ops', 'Insights/actionGroups/oncall') };
      const emailReceivers = [{ name: 'oncall', emailAddress: 'oncall@example.com', status: 'Enabled' }];
      await stack.azure.put('pipeline', groupOf('ops'), { location: 'centralus' });
      await stack.azure.put('pipeline', actionGroup.id, {
        location: 'global',
        properties: { enabled: true, emailReceivers },
      });
      const address = `resource "azurerm_public_ip" "lab" {
        name                = "lab"
        location            = "centralus"
        resource_group_name = "rg-ops"
        allocation_method   = "Static"
      }\n`;
      const repository = await applied(
        name,
        { 'provider.tf': azureProvider(), 'lab.tf': address },
        { notify: { actionGroup }, identity: { azure: stack.azure.federation('contributor'), waiver: 'it rings too' } },
        { env: stack.azure.variables('pipeline') },
      );
      stack.environment('heir', { repo: stack.repository('heir', { 'main.tf': azureProvider() }).folder });
      repository.commit({ 'lab.tf': null });
      const [{ id }] = await casesOf(name);
      await stack.client().schedule.getHandle('drift-watch/driftwarden').trigger();
      await stack.fix(name, id, 'adopt', '--into', 'heir');
    },

    async bicep(name) {
      const repository = stack.repository(name, exampleFiles);
      const parameterFile = 'government.parameters.json';
      const location = 'centralus';
      const parameters = { location, deployAppsEnabled: false };
      const values = { ...parameters, logRetentionDays: 730 };
      await deploy(stack.azure, repository, { parameterFile: `infra/${parameterFile}`, location, values });
      stack.environment(name, {
        engine: 'bicep',
        directory: 'infra',
        parameterFile,
        location,
        parameters,
        restoreModules: false,
        watch: false,
        azure: { subscriptionId: SUBSCRIPTION },
      });
      const [{ id }] = await casesOf(name);
      await stack.approve(name, id, 'override', '--set', 'logRetentionDays=730', ...caller);
      await stack.untilStatus(name, ({ lastCheck }) => lastCheck.overridden);
      const skipped = exampleFiles['infra/main.bicep'].replace(
        'prefix: prefix',
        'prefix: group.properties.provisioningState',
      );
      repository.commit({ 'infra/main.bicep': skipped });
      await stack.check(name);
    },

    async branch(name) {
      const repository = await applied(name, { 'main.tf': data('app', 1) }, { notify: { slack: true, webhook: true } });
      await stack.tick(name);
      await untilPhase(name, 'clean');
      repository.commit({ 'main.tf': data('app', 2) });
      const [{ id }] = await casesOf(name);
      await stack.fix(name, id, 'update-code', '--ref', 'mine');
      repository.commitOn('mine', { 'main.tf': data('app', 3) });
      await untilPhase(name, 'refused');
      repository.commitOn('mine', { 'main.tf': data('app', 1) });
      await untilPhase(name, 'awaiting-merge');
      await stack.json('preview', name, '--ref', 'mine');
      repository.merge('mine');
      await untilPhase(name, 'verified');
    },

    async apply(name) {
      const repository = await applied(name, { ...withFile(name), 'app.tf': data('app', 1), 'lab.tf': data('lab', 1) });
      deleteFile(name);
      repository.commit({ 'app.tf': data('app', 2), 'lab.tf': null });
      const cases = await casesOf(name);
      const idOf = (wanted) => cases.find(({ cause }) => cause === wanted).id;
      await stack.approve(name, idOf('live-delete'), 'revert-live', ...caller);
      await stack.approve(name, idOf('unapplied-code'), 'apply-code');
      await stack.approve(name, idOf('orphaned'), 'apply-code');
      await stack.second(name, idOf('orphaned'));
      await repository.apply();
      stack.environment(name, { applyGrace: '2h' });
      repository.commit({ 'later.tf': data('later', 1) });
      await stack.check(name);
    },

    async kept(name) {
      const repository = await applied(name, withFile(name), { pushFixes: true });
      deleteFile(name);
      const [{ id }] = await casesOf(name);
      repository.merge((await stack.fix(name, id, 'update-code', ...caller)).fix.branch);
      await untilPhase(name, 'verified');
    },

    async together(name) {
      const owners = ['first', 'second', 'third'];
      const files = Object.fromEntries(owners.map((owner) => [`${owner}.tf`, file(stack, owner)]));
      const ownerRules = owners.map((owner) => ({ address: `*.${owner}`, owner }));
      await applied(name, { 'provider.tf': localProvider(), ...files }, { pushFixes: true, ownerRules });
      owners.forEach(deleteFile);
      const cases = await casesOf(name);
      const terms = { path: 'update-code', reason: 'agreed', caller: caller[1] };
      const approvals = cases.map(({ id, digest }) => ({ case: id, digest, ...terms }));
      const untilProven = (count) =>
        stack.untilStatus(
          name,
          (status) => status.cases.filter(({ phase }) => phase === 'awaiting-merge').length === count,
        );
      await stack.signal(name, 'approveMany', { actor: 'approver', approvals });
      await untilProven(3);
      await stack.json('reject', name, cases[0].id, '--reason', 'it is needed after all');
      await untilProven(2);
    },

    async shared(name) {
      const root = (own) => `${localBackend(stack, own)}module "app" {\n  source = "../app"\n}\n`;
      const roots = { 'one/main.tf': root(name), 'other/main.tf': root('sharer') };
      const repository = stack.repository(name, { ...roots, 'app/main.tf': data('app', 1) });
      await repository.apply({ directory: 'one' });
      repository.commit({ 'app/main.tf': data('app', 2) });
      await repository.apply({ directory: 'other' });
      stack.environment(name, { directory: 'one' });
      stack.environment('sharer', { repo: `./${name}`, directory: 'other' });
      const [{ id }] = await casesOf(name);
      repository.commitOn('mine', { 'app/main.tf': data('app', 1) });
      await stack.fix(name, id, 'update-code', '--ref', 'mine');
    },

    async replaced(name) {
      const repository = await applied(name, { 'main.tf': data('app', 1) });
      await stack.check(name);
      await repository.apply({ flags: ['-replace=terraform_data.app'] });
      await stack.check(name);
    },

    async globbed(name) {
      stack.repository(name, { 'envs/a/main.tf': localBackend(stack, name) });
      stack.environment(name, { directory: 'envs/*' });
      await stack.tick(`${name}-a`);
      await untilPhase(`${name}-a`, 'clean');
      await (await stack.startConsole({}, '--port', '0')).stop();
    },

    async vanished(name) {
      const repository = await applied(name, withFile(name));
      deleteFile(name);
      const [{ id }] = await casesOf(name);
      await repository.apply();
      await stack.check(name);
      await stack.json('note', name, id, 'A disk clean-up took it.');
    },

    async overtaken(name) {
      const old = join(stack.folder, 'old-terraform');
      const version = `[ "$1" = version ] && echo '{"terraform_version":"1.6.6"}' && exit`;
      writeFileSync(old, `#!/bin/sh\n${version}\nexec ${binary('terraform')} "$@"\n`, { mode: 0o755 });
      const repository = await applied(name, { 'lab.tf': data('lab', 1) }, { binary: old });
      repository.commit({ 'lab.tf': null });
      const [{ id }] = await casesOf(name);
      await stack.fix(name, id, 'disown');
      await stack.json('reject', name, id, '--reason', 'not by hand');
      await repository.apply();
      await stack.check(name);
      await stack.json('note', name, id, 'The pipeline destroyed it.');
    },

    async accepted(name) {
      const repository = await applied(name, { 'main.tf': data('app', 1) });
      const check = `check "health" {
        data "terraform_remote_state" "own" {
          backend = "local"
          config  = { path = "${stack.folder}/${name}.tfstate" }
        }
        assert {
          condition     = data.terraform_remote_state.own.backend == "s3"
          error_message = "not in S3"
        }
      }\n`;
      repository.commit({ 'main.tf': data('app', 2), 'check.tf': check });
      await stack.check(name);
      await repository.apply();
      await stack.check(name);
      await stack.json('accept', name, '--reason', 'the check block stays');
    },

    async failing(name) {
      const refusing = (message) =>
        `output "gate" {\n value = 1\n precondition {\n condition = path.module == ""\n error_message = "${message}"\n }\n}\n`;
      const repository = stack.repository(name, {
        'backend.tf': localBackend(stack, name),
        'gate.tf': refusing('No.'),
      });
      stack.environment(name, { applyGrace: '2h' });
      await stack.check(name);
      await stack.check(name);
      repository.commit({ 'gate.tf': refusing('AccessDenied: it is not authorized to perform: s3:GetObject') });
      await stack.check(name);
      repository.commit({ 'gate.tf': data('app', 1) });
      await stack.check(name);
      await stack.json('pause', name, '--for', '1h');
      await stack.client().schedule.getHandle('drift-prune/driftwarden').trigger();
      await until('the pause', async () => (await stack.status(name)).phase === 'paused');
    },
  };
}
