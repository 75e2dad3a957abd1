import type { IpPermission } from '@aws-sdk/client-ec2';
import { edit, STAGING, type HandEdit, type Scenario } from '../scenario.js';

const VPC = 'module.vpc';

function tcp(port: number, CidrIp: string, Description?: string): IpPermission[] {
  return [{ IpProtocol: 'tcp', FromPort: port, ToPort: port, IpRanges: [{ CidrIp, Description }] }];
}

const groupOf = (module: string): string => `module.${module}.aws_security_group.this_name_prefix[0]`;

function revoke(module: string, IpPermissions: IpPermission[]): HandEdit['make'] {
  return (aws) => aws.ec2.revokeSecurityGroupIngress({ GroupId: aws.idOf(groupOf(module)), IpPermissions });
}

export const publicNetwork: Scenario = {
  name: 'public-network',
  group: 'public modules',
  cloud: 'aws',
  settings: { engine: 'terraform', directory: '.', varFiles: ['env/prod.tfvars'] },
  twin: STAGING,
  edits: [
    edit('turn off DNS names, an input that is not set', `${VPC}.aws_vpc.this[0]`, (aws, address) =>
      aws.ec2.modifyVpcAttribute({ VpcId: aws.idOf(address), EnableDnsHostnames: { Value: false } }),
    ),
    edit(
      'give public addresses in both public subnets',
      [`${VPC}.aws_subnet.public[0]`, `${VPC}.aws_subnet.public[1]`],
      async (aws) => {
        for (const index of [0, 1]) {
          const SubnetId = aws.idOf(`${VPC}.aws_subnet.public[${index}]`);
          await aws.ec2.modifySubnetAttribute({ SubnetId, MapPublicIpOnLaunch: { Value: true } });
        }
      },
    ),
    edit('tag the private subnet of one zone', `${VPC}.aws_subnet.private[1]`, (aws, address) =>
      aws.tag(address, 'karpenter.sh/discovery', 'shop'),
    ),
    edit('rename a gateway that the module names', `${VPC}.aws_internet_gateway.this[0]`, (aws, address) =>
      aws.tag(address, 'Name', 'shop-edge'),
    ),
    edit('keep flow logs longer', `${VPC}.aws_cloudwatch_log_group.flow_log[0]`, (aws, address) =>
      aws.logs.putRetentionPolicy({ logGroupName: aws.idOf(address), retentionInDays: 180 }),
    ),
    edit('open a port in the default group', `${VPC}.aws_default_security_group.this[0]`, (aws, address) =>
      aws.ec2.authorizeSecurityGroupIngress({
        GroupId: aws.idOf(address),
        IpPermissions: tcp(443, '10.0.0.0/16', 'Endpoints'),
      }),
    ),
    edit(
      "route the default table to the module's gateway",
      `${VPC}.aws_default_route_table.default[0]`,
      (aws, address) =>
        aws.ec2.createRoute({
          RouteTableId: aws.idOf(address),
          DestinationCidrBlock: '0.0.0.0/0',
          GatewayId: aws.idOf(`${VPC}.aws_internet_gateway.this[0]`),
        }),
    ),
    edit(
      "block an address, beside the module's default rules",
      `${VPC}.aws_default_network_acl.this[0]`,
      (aws, address) =>
        aws.ec2.createNetworkAclEntry({
          NetworkAclId: aws.idOf(address),
          RuleNumber: 50,
          RuleAction: 'deny',
          Egress: false,
          Protocol: '6',
          CidrBlock: '198.51.100.66/32',
          PortRange: { From: 443, To: 443 },
        }),
    ),
    edit('narrow a rule of a network ACL', `${VPC}.aws_network_acl_rule.public_inbound[0]`, (aws) =>
      aws.ec2.replaceNetworkAclEntry({
        NetworkAclId: aws.idOf(`${VPC}.aws_network_acl.public[0]`),
        RuleNumber: 90,
        RuleAction: 'deny',
        Egress: false,
        Protocol: '6',
        CidrBlock: '198.51.100.0/24',
        PortRange: { From: 22, To: 22 },
      }),
    ),
    edit(
      'revoke the last of the named rules',
      'module.web.aws_security_group_rule.ingress_rules[1]',
      revoke('web', tcp(80, '0.0.0.0/0', 'HTTP')),
    ),
    edit(
      'revoke the first of two counted rules',
      'module.bastion.aws_security_group_rule.ingress_with_cidr_blocks[0]',
      revoke('bastion', tcp(3389, '203.0.113.0/28', 'Ingress Rule')),
    ),
    edit(
      "change a rule's description",
      'module.app.aws_security_group_rule.ingress_with_cidr_blocks[1]',
      async (aws) => {
        const GroupId = aws.idOf(groupOf('app'));
        await aws.ec2.revokeSecurityGroupIngress({ GroupId, IpPermissions: tcp(9100, '10.8.0.0/24', 'Metrics') });
        await aws.ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions: tcp(9100, '10.8.0.0/24', 'Prometheus') });
      },
    ),
    edit('tag a security group', groupOf('web'), (aws, address) => aws.tag(address, 'Reviewed', '2026-12')),
  ],
};
