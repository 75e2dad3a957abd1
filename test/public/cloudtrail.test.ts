import { readdirSync } from 'node:fs';
import { packageFile } from '../../src/infra/files/paths.js';
import { readLogEntries } from '../../src/infra/files/saved-log.js';
import { parseEvent } from '../../src/modules/clouds/aws/audit/cloudtrail-event.js';
import { SAVED_CLOUDTRAIL } from '../../src/modules/clouds/aws/audit/reading.js';
import { driftwarden, scratchFolder } from '../support/cli.js';
import { edited, entry, planJson } from '../support/plans.js';

const FOLDER = packageFile('../shared/data/public/cloudtrail');
const scratch = scratchFolder();
const readCloudTrailFile = async (path) => (await readLogEntries(path, [SAVED_CLOUDTRAIL])).map(parseEvent);

// Model-labelled: for each event, whether it is a successful write, the kind of caller and the name.
const EXPECTED = {
  'awscli-docs-lookupevents-console-login': ['- unrecognised my-role/my-session-name'],
  'awsdocs-lookupevents-insights': ['- nobody', '- nobody'],
  'awsdocs-records-failed-write': ['- unrecognised Alice'],
  'awsdocs-records-iam-addusertogroup': ['write person Alice'],
  'awsdocs-records-insights-no-identity': ['- nobody', '- nobody'],
  'awsdocs-records-stopinstances': ['write unrecognised Alice'],
  'clickops-event-sso-console-createvpc': ['write person user@example.com'],
  'clickops-event-sso-console-deletevpc': ['write person user@example.com'],
  'clickops-event-sso-console-route53': ['write person user@example.com'],
  'clickops-event-unknown-identity': ['write nobody'],
  'cloudconcierge-lookupevents-sso-and-root': ['write person user@example.com', 'write person root'],
  'cloudconcierge-lookupevents-three-writes': [
    'write person root',
    'write person user@example.com',
    'write person root',
  ],
  'cloudsnitch-event-cross-account': [expect.stringMatching(/^- unrecognised \d{12}\/AROA/)],
  'cloudsnitch-event-github-oidc': [expect.stringMatching(/^- unrecognised repo:.*:ref:refs\/heads\/main$/)],
  'cloudsnitch-event-identity-without-type': ['- service AWS Internal'],
  'cloudsnitch-records-kms-awsservice': ['- service cloudfront.amazonaws.com'],
  'custodian-event-autoscaling-runinstances': ['write service autoscaling.amazonaws.com as root'],
  'custodian-event-cloudformation-createdb': ['write service cloudformation.amazonaws.com as UserRole/userid'],
  'custodian-event-iamuser-efs-security-groups': ['write person Jerry'],
  'custodian-eventbridge-console-addtags': [expect.stringMatching(/^write person c7nbot\/\w+$/)],
  'custodian-eventbridge-iamuser-resource-policy': ['write person user@example.com'],
  'custodian-eventbridge-root-createbucket': ['write person root'],
  'custodian-eventbridge-s3-createbucket': ['write person Sandbox_Dev/user'],
  'fivexl-event-error-accessdenied': [expect.stringMatching(/^- person X+\/X+$/)],
  'fivexl-event-error-unauthorized': [expect.stringMatching(/^- unrecognised X+\/X+$/)],
  'fivexl-event-lambda-versioned-eventname': ['write nobody'],
  'trailscraper-records-awsservice': [
    expect.stringMatching(/^- service config.amazonaws.com as someRole/),
    '- service config.amazonaws.com',
  ],
};

test.each(readdirSync(FOLDER).map((file) => file.replace(/\.json$/, '')))('%s', async (name) => {
  const events = await readCloudTrailFile(`${FOLDER}/${name}.json`);
  const summary = ({ successfulWrite, actor }) =>
    `${successfulWrite ? 'write' : '-'} ${actor ? `${actor.kind} ${actor.name}` : 'nobody'}`;
  expect(events.map(summary)).toEqual(EXPECTED[name]);
});

test('with all of them at once, inspect names the writes that explain a plan and no others', async () => {
  const first = async (name) =>
    (await readCloudTrailFile(`${FOLDER}/${name}.json`))[0].request as Record<string, string>;
  const { vpcId } = await first('clickops-event-sso-console-deletevpc');
  const { mountTargetId: id, securityGroups } = await first('custodian-event-iamuser-efs-security-groups');
  const { loadBalancerArn: arn } = await first('cloudconcierge-lookupevents-three-writes');
  const { functionName: function_name } = await first('fivexl-event-lambda-versioned-eventname');
  const parts = [
    edited('aws_efs_mount_target.a', {
      state: { id, security_groups: [] },
      live: { id, security_groups: securityGroups },
    }),
    edited('aws_lambda_function.a', { state: { function_name, timeout: 3 }, live: { function_name, timeout: 10 } }),
    edited('aws_lb.a', {
      state: { arn, enable_deletion_protection: false },
      live: { arn, enable_deletion_protection: true },
    }),
    {
      resource_changes: [entry('aws_vpc.a', ['create'], null, {})],
      resource_drift: [entry('aws_vpc.a', ['delete'], { id: vpcId }, null)],
    },
  ];
  const plan = planJson({
    resource_changes: parts.flatMap((part) => part.resource_changes),
    resource_drift: parts.flatMap((part) => part.resource_drift),
  });
  const logs = readdirSync(FOLDER).flatMap((file) => ['--audit-log', `${FOLDER}/${file}`]);
  const { findings } = (await driftwarden(['inspect', scratch.write('plan.json', plan), ...logs, '--json'])).json();
  expect(findings.map(({ caller }) => caller?.name)).toEqual(['Jerry', undefined, 'root', 'user@example.com']);
});
