import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CloudWatchLogsClient, PutRetentionPolicyCommand } from '@aws-sdk/client-cloudwatch-logs';
import { CreateTagsCommand } from '@aws-sdk/client-ec2';
import { ECRClient, PutImageTagMutabilityCommand } from '@aws-sdk/client-ecr';
import { SecurityGroup } from '../../sandbox/aws/hand-edits.js';
import { until } from '../../sandbox/processes.js';
import { clientsOf, idsIn } from '../support/aws-members.js';
import { journey } from '../support/journey.js';
import { awsProvider, s3Backend } from '../support/roots.js';
import { paste, terminalOf } from '../support/shell.js';
import { useStack } from '../support/stack.js';

/** Both environments deploy this root, so every literal in it is shared. */
const ROOT = `variable "name" {
  type = string
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
  tags       = { Name = var.name }
}

resource "aws_security_group" "web" {
  name   = "\${var.name}-web"
  vpc_id = aws_vpc.main.id

  ingress {
    protocol    = "tcp"
    from_port   = 443
    to_port     = 443
    cidr_blocks = ["10.0.0.0/16"]
  }
}

resource "aws_security_group" "db" {
  name   = "\${var.name}-db"
  vpc_id = aws_vpc.main.id
}

resource "aws_cloudwatch_log_group" "app" {
  name              = "\${var.name}-app"
  retention_in_days = 30
}

resource "aws_ecr_repository" "images" {
  name                 = "\${var.name}-images"
  image_tag_mutability = "IMMUTABLE"
}

resource "aws_subnet" "private" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.0.1.0/24"
  tags       = { Tier = "private" }
}
`;
const NAMES = ['prod', 'staging'];

let repository;
const ids = {};
const pipelineOf = (name) => ({
  env: { ...stack.cloud.variables('pipeline'), TF_DATA_DIR: join(stack.folder, `pipeline-${name}`) },
  flags: [`-var-file=${name}.tfvars`],
});

const stack = useStack(
  async () => {
    await Promise.all([stack.withAws(), stack.withGitHub()]);
    stack.cloud.trail.delay = 0;
    stack.config.prices = { enabled: false };
    repository = stack.repository('infra', {
      'provider.tf': awsProvider + s3Backend('unset'),
      'main.tf': ROOT,
      ...Object.fromEntries(NAMES.map((name) => [`${name}.tfvars`, `name = "${name}"\n`])),
    });
    for (const name of NAMES) {
      const key = `${name}.tfstate`;
      await repository.engine(pipelineOf(name), 'init', '-input=false', `-backend-config=key=${key}`);
      await repository.apply(pipelineOf(name));
      ids[name] = await idsIn(repository, pipelineOf(name));
      const root = { repo: './infra', varFiles: [`${name}.tfvars`], backendConfig: { key } };
      stack.environment(name, { ...root, github: stack.github.settings, branchPoll: '1s', logDelay: '0s' });
    }
    await stack.start();
  },
  async () => expect(await stack.replayErrors()).toEqual([]),
);

function elevenEdits() {
  const settings = stack.cloud.clientSettings('oncall');
  const tag = (name, address, Key, Value) =>
    clientsOf(stack, 'oncall').ec2.send(
      new CreateTagsCommand({ Resources: [ids[name][address]], Tags: [{ Key, Value }] }),
    );
  const retain = (name, retentionInDays) =>
    new CloudWatchLogsClient(settings).send(
      new PutRetentionPolicyCommand({ logGroupName: `${name}-app`, retentionInDays }),
    );
  const unlock = (name) =>
    new ECRClient(settings).send(
      new PutImageTagMutabilityCommand({ repositoryName: `${name}-images`, imageTagMutability: 'MUTABLE' }),
    );
  return [
    retain('prod', 90),
    tag('prod', 'aws_vpc.main', 'Incident', 'INC-7'),
    tag('prod', 'aws_subnet.private', 'Tier', 'data'),
    unlock('prod'),
    new SecurityGroup(stack.cloud, 'prod-web').open(22, 'oncall'),
    tag('prod', 'aws_security_group.db', 'Debug', 'on'),
    retain('staging', 7),
    tag('staging', 'aws_subnet.private', 'Tier', 'test'),
    tag('staging', 'aws_vpc.main', 'Incident', 'INC-8'),
    new SecurityGroup(stack.cloud, 'staging-web').open(3389, 'oncall'),
    tag('staging', 'aws_security_group.db', 'Debug', 'on'),
  ];
}

/** One decision, on what the inbox lists. Gives those cases. */
async function decide(path, ...filters) {
  const inbox = await stack.json('inbox', '--since', '1h', ...filters);
  writeFileSync(join(stack.folder, 'seen.json'), JSON.stringify(inbox));
  const terms = ['--path', path, '--reason', 'after the incident', '--accept-cost', '--as', 'approver'];
  const { results } = await stack.json('approve', '--selection', 'seen.json', ...terms);
  expect(results.filter(({ outcome }) => outcome !== 'recorded')).toEqual([]);
  expect(results).toHaveLength(inbox.cases.length);
  return inbox.cases;
}

const countsOf = (cases) => NAMES.map((name) => cases.filter(({ environment }) => environment === name).length);
const pullOf = (name, path = 'update-code') =>
  stack.github.pulls.find(({ head }) => head.startsWith(`driftwarden/${name}/`) && head.endsWith(path));

/** Waits until the pull request is ready, by a plan on the default branch as it is now. */
function untilProven(name, path = 'update-code') {
  const base = repository.git('rev-parse', 'main');
  const isProven = ({ body = '' } = {}) => body.includes('Ready for review') && body.includes(base);
  return until(`the proof in ${name}`, () => isProven(pullOf(name, path)), 300_000).catch(async (error) => {
    throw new Error(`${error.message} ${(await stack.run('status', name)).all}`);
  });
}

const step = journey();
let reverted, kept;

step('eleven edits by one person take one decision for each path', async () => {
  await Promise.all(elevenEdits());
  await Promise.all(NAMES.map((name) => stack.check(name)));
  reverted = await decide('revert-live', '--by', 'oncall@example.com', '--type', 'aws_security_group');
  kept = await decide('update-code', '--by', 'oncall@example.com');
  expect([countsOf(reverted), countsOf(kept)]).toEqual([
    [2, 2],
    [4, 3],
  ]);
});

step('each environment gets one pull request, which changes nothing in the other', async () => {
  for (const name of NAMES) await untilProven(name);
  for (const { environment, id } of kept) {
    const { fix, pullRequest } = await stack.json('show', environment, id);
    expect(pullOf(environment).body).toContain(id);
    expect(pullRequest).toMatch(new RegExp(`/${pullOf(environment).number}$`));
    expect(fix.elsewhere).toMatchObject([{ result: 'unchanged' }]);
  }
});

step('the second edits the same lines, so it is written and proven again once the first is merged', async () => {
  const before = repository.git('rev-parse', pullOf('staging').head);
  repository.merge(pullOf('prod').head);
  expect(() => repository.git('merge-tree', '--write-tree', 'main', before)).toThrow();
  await untilProven('staging');
  expect(repository.git('rev-parse', `${pullOf('staging').head}^`)).toBe(repository.git('rev-parse', 'main'));
  repository.merge(pullOf('staging').head);
});

step('the printed commands put the rest back, and all eleven are verified', async () => {
  const inClone = { cwd: repository.folder, env: { ...terminalOf(stack).env, ...stack.cloud.variables('colleague') } };
  const head = repository.git('rev-parse', 'main');
  for (const name of NAMES) {
    await stack.untilStatus(name, ({ lastCheck, cases }) =>
      name === 'staging' ? lastCheck.commit === head : cases.some(({ phase }) => phase === 'resolved'),
    );
    const { id } = reverted.find(({ environment }) => environment === name);
    const { commands } = (await stack.json('show', name, id)).nextStep;
    expect(await paste(['set -e', ...commands.slice(0, -1), 'rm revert.tfplan'], inClone)).toMatchObject({ code: 0 });
  }
  const results = await Promise.all(NAMES.map((name) => stack.json('verify', name, '--wait')));
  expect(results.flatMap(({ status }) => status.cases.map(({ phase }) => phase))).toEqual(Array(11).fill('verified'));
  expect(stack.github.pulls).toHaveLength(2);
  expect(await new SecurityGroup(stack.cloud, 'prod-web').openPorts()).toEqual([443]);
});
