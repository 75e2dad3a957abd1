import type { IpPermission } from '@aws-sdk/client-ec2';
import { edit, STAGING, type HandEdit, type Scenario } from '../scenario.js';

function rule(port: number, CidrIp: string, Description?: string, IpProtocol = 'tcp'): IpPermission {
  return { IpProtocol, FromPort: port, ToPort: port, IpRanges: [{ CidrIp, Description }] };
}

function rules({ opened, closed }: { opened?: IpPermission; closed?: IpPermission }): HandEdit['make'] {
  return async (aws, address) => {
    const GroupId = aws.idOf(address);
    if (closed) await aws.ec2.revokeSecurityGroupIngress({ GroupId, IpPermissions: [closed] });
    if (opened) await aws.ec2.authorizeSecurityGroupIngress({ GroupId, IpPermissions: [opened] });
  };
}

export const network: Scenario = {
  name: 'network',
  group: 'AWS',
  cloud: 'aws',
  settings: { engine: 'terraform', directory: '.', varFiles: ['env/prod.tfvars'] },
  twin: { ...STAGING, isWatched: false, isOptional: true },
  edits: [
    edit(
      'open a port beside written rules',
      'aws_security_group.web',
      rules({ opened: rule(22, '198.51.100.7/32', 'Incident 4312') }),
    ),
    edit(
      'add an address to a list in tfvars',
      'aws_security_group.bastion',
      rules({ opened: rule(22, '203.0.113.64/28') }),
    ),
    edit(
      'open a port of a dynamic block over a default',
      'aws_security_group.api',
      rules({ opened: rule(9090, '10.0.0.0/16') }),
    ),
    edit(
      'revoke a rule of a dynamic block over tfvars',
      'aws_security_group.database',
      rules({ closed: rule(5432, '10.0.50.0/24', 'Old reporting') }),
    ),
    edit(
      'move a rule of a dynamic block to another port',
      'aws_security_group.cache',
      rules({ closed: rule(9121, '10.8.0.0/24', 'metrics'), opened: rule(9122, '10.8.0.0/24', 'metrics') }),
    ),
    edit('revoke the only egress rule', 'aws_security_group.batch', (aws, address) =>
      aws.ec2.revokeSecurityGroupEgress({
        GroupId: aws.idOf(address),
        IpPermissions: [{ IpProtocol: '-1', IpRanges: [{ CidrIp: '0.0.0.0/0' }] }],
      }),
    ),
    edit(
      'revoke an address that two groups share',
      'aws_security_group.queue',
      rules({ closed: rule(9100, '10.9.0.0/24') }),
    ),
    edit('admit another security group', 'aws_security_group.search', (aws, address) =>
      aws.ec2.authorizeSecurityGroupIngress({
        GroupId: aws.idOf(address),
        IpPermissions: [
          {
            IpProtocol: 'tcp',
            FromPort: 9200,
            ToPort: 9200,
            UserIdGroupPairs: [{ GroupId: aws.idOf('aws_security_group.api') }],
          },
        ],
      }),
    ),
    edit(
      "open a UDP port in a module's group",
      'module.admin.aws_security_group.this',
      rules({ opened: rule(51820, '192.0.2.0/24', 'WireGuard', 'udp') }),
    ),
    edit('revoke a rule that is a resource', 'aws_vpc_security_group_ingress_rule.vpn["auditor"]', (aws, address) =>
      aws.ec2.revokeSecurityGroupIngress({
        GroupId: aws.idOf('aws_security_group.vpn'),
        SecurityGroupRuleIds: [aws.idOf(address)],
      }),
    ),
    edit('turn on DNS names, off by a shared default', 'aws_vpc.main', (aws, address) =>
      aws.ec2.modifyVpcAttribute({ VpcId: aws.idOf(address), EnableDnsHostnames: { Value: true } }),
    ),
    edit('set an optional field of one subnet', 'aws_subnet.app["b"]', (aws, address) =>
      aws.ec2.modifySubnetAttribute({ SubnetId: aws.idOf(address), MapPublicIpOnLaunch: { Value: true } }),
    ),
    edit('tag one of two counted subnets', 'aws_subnet.data[1]', (aws, address) =>
      aws.tag(address, 'kubernetes.io/role/internal-elb', '1'),
    ),
    edit("change a provider's default tag on one resource", 'aws_internet_gateway.main', (aws, address) =>
      aws.tag(address, 'CostCentre', 'network'),
    ),
    edit('add a route', 'aws_route_table.public', (aws, address) =>
      aws.ec2.createRoute({
        RouteTableId: aws.idOf(address),
        DestinationCidrBlock: '0.0.0.0/0',
        GatewayId: aws.idOf('aws_internet_gateway.main'),
      }),
    ),
    edit('block an address in a network ACL', 'aws_network_acl.edge', (aws, address) =>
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
  ],
};
