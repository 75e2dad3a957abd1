provider "aws" {}

locals {
  azs  = ["us-east-1a", "us-east-1b"]
  tags = { Environment = var.environment }
}

module "vpc" {
  source = "git::https://modules.example.com/aws.git//vpc?ref=v1"

  name            = "shop-${var.environment}"
  cidr            = var.cidr
  azs             = local.azs
  public_subnets  = [for index, zone in local.azs : cidrsubnet(var.cidr, 8, index)]
  private_subnets = [for index, zone in local.azs : cidrsubnet(var.cidr, 8, index + 10)]

  public_dedicated_network_acl = true
  public_inbound_acl_rules = [
    { rule_number = 90, rule_action = "deny", protocol = "tcp", from_port = 22, to_port = 22, cidr_block = "0.0.0.0/0" },
    { rule_number = 100, rule_action = "allow", protocol = "-1", from_port = 0, to_port = 0, cidr_block = "0.0.0.0/0" },
  ]

  default_security_group_ingress = [{ self = true, description = "Members" }]
  default_route_table_routes     = [{ cidr_block = "198.51.100.0/24", gateway_id = module.vpc.igw_id }]

  enable_flow_log                                 = true
  create_flow_log_cloudwatch_log_group            = true
  create_flow_log_cloudwatch_iam_role             = true
  flow_log_cloudwatch_log_group_retention_in_days = 30

  tags = local.tags
}

module "web" {
  source = "git::https://modules.example.com/aws.git//security-group?ref=v1"

  name                = "web"
  vpc_id              = module.vpc.vpc_id
  ingress_cidr_blocks = ["0.0.0.0/0"]
  ingress_rules       = ["https-443-tcp", "http-80-tcp"]
  egress_rules        = ["all-all"]
  tags                = local.tags
}

module "app" {
  source = "git::https://modules.example.com/aws.git//security-group?ref=v1"

  name   = "app"
  vpc_id = module.vpc.vpc_id
  tags   = local.tags

  ingress_with_cidr_blocks = [
    { from_port = 8443, to_port = 8443, protocol = "tcp", description = "API", cidr_blocks = var.cidr },
    { from_port = 9100, to_port = 9100, protocol = "tcp", description = "Metrics", cidr_blocks = "10.8.0.0/24" },
  ]
}

module "bastion" {
  source = "git::https://modules.example.com/aws.git//security-group?ref=v1"

  name   = "bastion"
  vpc_id = module.vpc.vpc_id
  tags   = local.tags

  ingress_with_cidr_blocks = [
    { rule = "rdp-tcp", cidr_blocks = join(",", var.office_cidrs) },
    { rule = "ssh-tcp", cidr_blocks = join(",", var.office_cidrs) },
  ]
}
