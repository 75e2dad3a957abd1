import type { ChangeAction, ResourceRecordSet, RRType } from '@aws-sdk/client-route-53';
import { edit, type HandEdit, type Scenario } from '../scenario.js';

function record(Name: string, Type: RRType, TTL: number, ...values: string[]): ResourceRecordSet {
  return { Name, Type, TTL, ResourceRecords: values.map((Value) => ({ Value })) };
}

function dns(Action: ChangeAction, ...records: ResourceRecordSet[]): HandEdit['make'] {
  const Changes = records.map((ResourceRecordSet) => ({ Action, ResourceRecordSet }));
  return (aws) =>
    aws.route53.changeResourceRecordSets({ HostedZoneId: aws.idOf('aws_route53_zone.main'), ChangeBatch: { Changes } });
}

function weighted(SetIdentifier: string, Weight: number): ResourceRecordSet {
  return { ...record('app.example.com', 'CNAME', 60, `${SetIdentifier}.example.com`), SetIdentifier, Weight };
}

export const service: Scenario = {
  name: 'service',
  group: 'AWS',
  cloud: 'aws',
  settings: { engine: 'terraform', directory: 'envs/prod', varFiles: [] },
  twin: { directory: 'envs/staging', varFiles: [], isWatched: false },
  edits: [
    edit("grow a disk of one of a module's instances", 'module.app["search"].aws_ebs_volume.data', (aws, address) =>
      aws.ec2.modifyVolume({ VolumeId: aws.idOf(address), Size: 250 }),
    ),
    edit("change a disk's type, an optional field", 'module.billing.aws_ebs_volume.data', (aws, address) =>
      aws.ec2.modifyVolume({ VolumeId: aws.idOf(address), VolumeType: 'st1' }),
    ),
    edit('rename a disk whose name is a template', 'module.app["shop"].aws_ebs_volume.data', (aws, address) =>
      aws.tag(address, 'Name', 'storefront'),
    ),
    edit('launch larger instances', 'module.billing.aws_launch_template.this', (aws, address) =>
      aws.ec2.createLaunchTemplateVersion({
        LaunchTemplateId: aws.idOf(address),
        LaunchTemplateData: { InstanceType: 'm5.xlarge' },
      }),
    ),
    edit(
      "change a retention that is a module's default",
      'module.billing.aws_cloudwatch_log_group.this',
      (aws, address) => aws.logs.putRetentionPolicy({ logGroupName: aws.idOf(address), retentionInDays: 365 }),
    ),
    edit(
      "keep logs for ever, by a module's argument",
      'module.app["shop"].aws_cloudwatch_log_group.this',
      (aws, address) => aws.logs.deleteRetentionPolicy({ logGroupName: aws.idOf(address) }),
    ),
    edit('delete a disk that has a switch', 'aws_ebs_volume.scratch[0]', (aws, address) =>
      aws.ec2.deleteVolume({ VolumeId: aws.idOf(address) }),
    ),
    edit('remove one tag and change another', 'aws_ebs_volume.archive', async (aws, address) => {
      await aws.ec2.deleteTags({ Resources: [aws.idOf(address)], Tags: [{ Key: 'Temporary' }] });
      await aws.tag(address, 'Owner', 'legal');
    }),
    edit('change a secret', 'aws_ebs_volume.vendor', (aws, address) =>
      aws.tag(address, 'Licence', 'second-licence-77b2e0'),
    ),
    edit(
      'lower a TTL in a list that a loop makes a map of',
      'aws_route53_record.this["www"]',
      dns('UPSERT', record('www.example.com', 'A', 30, '192.0.2.10')),
    ),
    edit(
      'fail a name over to two other addresses',
      'aws_route53_record.this["api"]',
      dns('UPSERT', record('api.example.com', 'A', 300, '198.51.100.20', '198.51.100.21')),
    ),
    edit(
      'delete a record of that list',
      'aws_route53_record.this["old"]',
      dns('DELETE', record('old.example.com', 'CNAME', 3600, 'www.example.com')),
    ),
    edit(
      'add a TXT value',
      'aws_route53_record.verification',
      dns('UPSERT', record('example.com', 'TXT', 3600, '"v=spf1 -all"', '"site-verification=abc123"')),
    ),
    edit(
      'shift traffic between two records',
      ['aws_route53_record.canary["blue"]', 'aws_route53_record.canary["green"]'],
      dns('UPSERT', weighted('blue', 0), weighted('green', 100)),
    ),
    edit('comment on a zone', 'aws_route53_zone.main', (aws, address) =>
      aws.route53.updateHostedZoneComment({ Id: aws.idOf(address), Comment: 'Ask the web team first' }),
    ),
  ],
};
