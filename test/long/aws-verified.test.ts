import { ModifyInstanceAttributeCommand } from '@aws-sdk/client-ec2';
import { clientsOf, idsIn } from '../support/aws-members.js';
import { journey } from '../support/journey.js';
import { awsProvider, s3Backend } from '../support/roots.js';
import { useStack } from '../support/stack.js';

const servers = (release) => `
resource "aws_launch_template" "app" {
  name          = "app"
  image_id      = "ami-12345678"
  instance_type = "t3.micro"
  user_data     = base64encode("${release}")
}
resource "aws_instance" "server" {
  launch_template {
    id      = aws_launch_template.app.id
    version = aws_launch_template.app.latest_version
  }
  lifecycle {
    ignore_changes = [user_data]
  }
}
`;
const DATABASE = `
resource "aws_instance" "db" {
  ami           = "ami-12345678"
  instance_type = "t3.micro"
  ebs_optimized = false
}
`;
const role = (name) => `
resource "aws_iam_role" "${name}" {
  name               = "${name}"
  assume_role_policy = jsonencode({ Version = "2012-10-17", Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ec2.amazonaws.com" } }] })
}
`;

let repository, pipeline;
const stack = useStack(async () => {
  await stack.withAws();
  stack.cloud.trail.delay = 0;
  pipeline = { env: stack.cloud.variables('pipeline') };
  repository = stack.repository('prod', {
    'main.tf': awsProvider + s3Backend('prod'),
    'db.tf': DATABASE,
    'servers.tf': servers('first'),
    'old.tf': role('old'),
    'kept.tf': role('kept'),
  });
  await repository.apply(pipeline);
  stack.environment('prod');
  await stack.start();
  expect((await stack.check('prod')).verdict).toBe('clean');
});

const opened = async () => (await stack.check('prod')).status.cases.find(({ open }) => open);
const phase = async () => (await stack.check('prod')).status.phase;
const note = async (id) => (await stack.json('note', 'prod', id, 'I looked.')) && (await stack.status('prod')).phase;

async function approveByOne(id) {
  const approved = await stack.approve('prod', id, 'apply-code', '--accept-cost');
  expect(approved).toMatchObject({ phase: 'awaiting-second-approval', error: null });
}

async function approveByTwo(id) {
  await approveByOne(id);
  expect((await stack.second('prod', id)).phase).toBe('awaiting-apply');
}

const step = journey();

describe('a live edit that forces a replacement, with revert-live approved by one person', () => {
  async function setByHand(Value) {
    const InstanceId = (await idsIn(repository, pipeline))['aws_instance.db'];
    await clientsOf(stack, 'oncall').ec2.send(
      new ModifyInstanceAttributeCommand({ InstanceId, EbsOptimized: { Value } }),
    );
  }
  async function approved() {
    await setByHand(true);
    const { id } = await opened();
    const flags = ['--caller', 'oncall', '--rollback', 'Set it again.', '--accept-cost'];
    expect(await stack.approve('prod', id, 'revert-live', ...flags)).toMatchObject({
      phase: 'awaiting-revert',
      error: null,
    });
    return id;
  }

  step('is verified when the value is put back', async () => {
    await approved();
    await setByHand(false);
    expect(await phase()).toBe('verified');
  });

  step('is overtaken when the pipeline applies', async () => {
    const id = await approved();
    await repository.apply(pipeline);
    expect(await phase()).toBe('overtaken');
    expect((await stack.json('show', 'prod', id)).question.text).toContain('aws_instance.db has been replaced');
    expect(await note(id)).toBe('overtaken');
  });
});

describe('apply-code on a launch template whose knock-on replaces a server', () => {
  step('waits for a second approver, and is overtaken if it is applied without one', async () => {
    repository.commit({ 'servers.tf': servers('second') });
    const { id, addresses } = await opened();
    expect(addresses).toEqual(['aws_instance.server', 'aws_launch_template.app']);
    await approveByOne(id);
    await repository.apply(pipeline);
    expect(await phase()).toBe('overtaken');
    expect(await note(id)).toBe('overtaken');
  });

  step('is verified with one', async () => {
    repository.commit({ 'servers.tf': servers('third') });
    await approveByTwo((await opened()).id);
    await repository.apply(pipeline);
    expect(await phase()).toBe('verified');
  });
});

describe('a destroy that two approved, of a kind that only the audit log can show', () => {
  step('waits while the log is late, and is verified once it has the delete', async () => {
    repository.commit({ 'old.tf': null });
    await approveByTwo((await opened()).id);
    stack.cloud.trail.delay = 3_600_000;
    await repository.apply(pipeline);
    expect(await phase()).toBe('awaiting-note');
    stack.cloud.trail.delay = 0;
    await stack.untilStatus('prod', (status) => status.phase === 'verified');
  });

  step('waits for a note when state rm is run instead', async () => {
    repository.commit({ 'kept.tf': null });
    const { id } = await opened();
    await approveByTwo(id);
    await repository.engine(pipeline, 'state', 'rm', 'aws_iam_role.kept');
    expect(await phase()).toBe('awaiting-note');
    expect(await note(id)).toBe('closed');
  });
});

step(
  'a new resource that the provider spells its own way is verified, although other code was merged meanwhile',
  async () => {
    const rule = `resource "aws_security_group" "app" {}
resource "aws_security_group_rule" "self" {
  security_group_id = aws_security_group.app.id
  type              = "ingress"
  protocol          = "-1"
  from_port         = local.any
  to_port           = local.any
  self              = true
}
locals { any = -1 }
`;
    repository.commit({ 'rule.tf': rule });
    expect((await stack.approve('prod', (await opened()).id, 'apply-code', '--accept-cost')).phase).toBe(
      'awaiting-apply',
    );
    repository.commit({ 'rule.tf': `# Servers may talk to each other.\n${rule}` });
    await repository.apply(pipeline);
    expect(await phase()).toBe('verified');
  },
);

step('its histories replay', async () => {
  expect(await stack.replayErrors()).toEqual([]);
});
