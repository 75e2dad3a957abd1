provider "aws" {}

module "checkout" {
  source = "../../modules/service"

  name           = "checkout"
  bucket         = "shop-assets"
  extra_policies = { reports = module.reports.arn }
}

module "search" {
  source = "../../modules/service"

  name   = "search"
  bucket = "shop-index"
}

module "reports" {
  source = "git::https://modules.example.com/aws.git//iam/modules/iam-policy?ref=v1"

  name = "reports"
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "s3:GetObject", Resource = "arn:aws:s3:::shop-reports/*" }]
  })
}

module "boundary" {
  source = "git::https://modules.example.com/aws.git//iam/modules/iam-policy?ref=v1"

  name = "boundary"
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", NotAction = "iam:*", Resource = "*" }]
  })
}

module "deploy" {
  source = "git::https://modules.example.com/aws.git//iam/modules/iam-role?ref=v1"

  name            = "deploy"
  use_name_prefix = false

  trust_policy_permissions = {
    pipeline = {
      actions    = ["sts:AssumeRole"]
      principals = [{ type = "AWS", identifiers = ["arn:aws:iam::210987654321:root"] }]
    }
  }

  create_inline_policy = true
  inline_policy_permissions = {
    release = { actions = ["ecs:UpdateService"], resources = ["*"] }
  }
}

module "batch" {
  source = "git::https://modules.example.com/aws.git//iam/modules/iam-role?ref=v1"

  name            = "batch"
  use_name_prefix = false

  trust_policy_permissions = {
    tasks = {
      actions    = ["sts:AssumeRole"]
      principals = [{ type = "Service", identifiers = ["batch.amazonaws.com"] }]
    }
  }
}

module "people" {
  source   = "git::https://modules.example.com/aws.git//iam/modules/iam-user?ref=v1"
  for_each = toset(["pat", "sam"])

  name                 = each.key
  create_login_profile = false
  create_access_key    = false
}

module "developers" {
  source = "git::https://modules.example.com/aws.git//iam/modules/iam-group?ref=v1"

  name  = "developers"
  users = [module.people["pat"].name, module.people["sam"].name]
}
