import { readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { SecurityGroup } from '../../sandbox/aws/hand-edits.js';
import { credentialsOf } from '../../sandbox/aws/identities.js';
import { versionOf } from '../../sandbox/tools.js';
import { packageFile } from '../../src/infra/files/paths.js';
import { execute } from '../support/cli.js';
import { journey } from '../support/journey.js';
import { rowsOfRun } from '../support/long.js';
import { CANARY, secretVariable } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const ROOT = readFileSync(packageFile('sandbox/demo/infra/main.tf'), 'utf8');

// The rule's description copies the secret with its mark taken off.
const WITH_SECRET = `${secretVariable}${ROOT.replace('protocol ', 'description = nonsensitive(var.password)\n    protocol ')}`;

describe.each(rowsOfRun({ quick: [['terraform', 'terraform']], slow: [['opentofu', 'tofu']] }))(
  'the whole loop on AWS with %s',
  (engine, command) => {
    const step = journey();
    let repository, pipeline;
    const stack = useStack(async () => {
      await stack.withAws();
      pipeline = { engine: command, env: stack.cloud.variables('pipeline') };
      repository = stack.repository('prod', { 'main.tf': WITH_SECRET });
      await repository.apply(pipeline);
      stack.environment('prod', { engine, version: versionOf(command), pushFixes: true, branchPoll: '1s' });
      await stack.start();
    });

    step('a scheduled plan finds a hand edit, names the caller, waits, and verifies the revert', async () => {
      const group = new SecurityGroup(stack.cloud, 'web');
      await group.open(22, 'oncall');
      await group.open(22, 'colleague').catch(() => 'a duplicate fails, and is logged');
      stack.environment('prod', { schedule: '@every 8s' });
      await stack.untilStatus('prod', ({ checking }) => checking);
      stack.environment('prod', { paused: true });

      const { cases } = await stack.untilStatus('prod', (status) => status.cases[0]?.callers.length);
      const addresses = ['aws_security_group.web'];
      expect(cases).toMatchObject([{ phase: 'awaiting-approval', owner: 'platform-team', path: null, addresses }]);
      const shown = await stack.json('show', 'prod', cases[0].id);
      expect(shown.recommended.path).toBe('revert-live');
      expect(shown.dueAt.slice(0, 10)).toBe(shown.openedAt.slice(0, 10));
      expect(shown.findings[0].attributes[0].elements).toMatchObject([{ cause: 'live-edit', live: { from_port: 22 } }]);
      expect(shown.findings[0].caller).toMatchObject({
        name: 'oncall@example.com',
        kind: 'person',
        event: 'AuthorizeSecurityGroupIngress',
        confidence: 'high',
        evidence: { requestParameters: { ipPermissions: { items: [{ fromPort: 22 }] } } },
      });

      const signal = shown.signalCommand.replace('<your name>', 'approver').replace('<why>', 'SSH stays closed');
      expect((await execute('sh', ['-c', signal], { env: stack.machine.env })).code).toBe(0);
      await stack.untilStatus('prod', ({ phase }) => phase === 'awaiting-revert');
      expect((await stack.run('show', 'prod', cases[0].id)).stdout).toMatch(/from ingress, remove .*from_port = 22/);
      expect(await group.openPorts()).toEqual([22, 443]);

      await group.close(22, 'colleague');
      const verified = await stack.json('verify', 'prod', '--wait');
      expect(verified).toMatchObject({ exit: 0, verdict: 'clean', check: { exitCode: 0, engine }, warnings: [] });
      expect(verified.status.lastReconcile.outcome).toBe('verified');
      const { timeline, phase } = await stack.json('show', 'prod', cases[0].id);
      expect(phase).toBe('verified');
      expect(timeline).toContainEqual(expect.objectContaining({ type: 'approved', actor: 'approver' }));
    });

    step('a hand edit ends verified through update-code, and a bucket made by hand through import', async () => {
      const group = new SecurityGroup(stack.cloud, 'web');
      await group.open(8443, 'oncall');
      const s3 = new S3Client({ ...stack.cloud.clientSettings('oncall'), forcePathStyle: true });
      await s3.send(new CreateBucketCommand({ Bucket: 'by-hand' }));
      stack.config.watchInterval = '2s';
      const scope = { regions: 'us-east-1', names: 'by-*', minAge: '0s' };
      stack.environment('prod', { scope, paused: false, schedule: stack.never });
      const found = await stack.untilStatus(
        'prod',
        ({ cases }) => cases.filter((driftCase) => driftCase.open && driftCase.callers.length).length === 2,
      );
      const [edit, bucket] = ['live-edit', 'unmanaged'].map(
        (cause) => found.cases.find((driftCase) => driftCase.cause === cause).id,
      );

      const updated = await stack.fix('prod', edit, 'update-code');
      expect(updated).toMatchObject({
        phase: 'awaiting-merge',
        patch: expect.stringMatching(/^\+ +from_port += 8443$/m),
      });
      expect(updated.patch).not.toMatch(/^-[^-]/m);
      repository.merge(updated.fix.branch);
      await stack.untilStatus('prod', ({ cases }) => cases.find(({ id }) => id === edit).phase === 'resolved');

      const imported = await stack.fix('prod', bucket, 'import');
      expect(imported).toMatchObject({
        phase: 'awaiting-merge',
        patch: expect.stringMatching(/^\+ +id += "by-hand"$/m),
      });
      repository.merge(imported.fix.branch);
      expect((await stack.untilStatus('prod', ({ phase }) => phase === 'awaiting-apply')).lastCheck.exitCode).toBe(2);
      await repository.apply(pipeline);
      const { check, status } = await stack.json('verify', 'prod', '--wait');
      expect([check.exitCode, ...status.cases.map(({ phase }) => phase)]).toEqual([0, 'verified', 'verified']);
      expect(await group.openPorts()).toEqual([443, 8443]);
      const { from, warnings } = await stack.json('rollback', 'prod', bucket);
      expect(from.state).toMatchObject({ version: expect.any(String), serial: expect.any(Number), locking: 'yes' });
      expect(warnings).toEqual([]);
    });

    step('it wrote nothing to the estate and left no lock', async () => {
      await stack.untilStatus('prod', ({ checking }) => !checking);
      expect(stack.cloud.trail.writesBy(credentialsOf('pipeline').accessKeyId)).toContain('CreateVpc');
      expect(stack.cloud.trail.writesBy(credentialsOf('planner').accessKeyId)).toEqual([]);
      expect(await stack.cloud.stateObjects()).toEqual(['prod.tfstate']);
    });

    step('the secret is in the private raw plan, and in no output, record or history', async () => {
      const { lastReconcile } = await stack.status('prod');
      const raw = join(stack.folder, '.driftwarden/store/environments/prod/checks', lastReconcile.id, 'plan.json');
      expect(readFileSync(raw, 'utf8')).toContain(CANARY);
      expect(statSync(raw).mode & 0o077).toBe(0);
      const histories = await stack.historyText();
      expect(histories).toContain('aws_security_group.web');
      for (const text of [stack.printed, stack.storedText(), histories]) expect(text).not.toContain(CANARY);
    });

    step('its histories replay', async () => {
      expect(await stack.replayErrors()).toEqual([]);
    });
  },
);
