provider "aws" {
  s3_use_path_style = true
}

locals {
  prefix = "shop-${var.environment}"
  tags   = { Environment = var.environment, Team = "shop" }
}

resource "aws_kms_key" "data" {
  description = "${local.prefix} data"
}

module "logs" {
  source = "git::https://modules.example.com/aws.git//s3-bucket?ref=v1"

  bucket                   = "${local.prefix}-logs"
  control_object_ownership = true
  object_ownership         = "ObjectWriter"
  acl                      = "log-delivery-write"
  tags                     = local.tags

  lifecycle_rule = [
    {
      id      = "expire"
      enabled = true
      filter  = { prefix = "access/" }

      expiration = {
        days = 30
      }
    },
  ]
}

module "audit" {
  source = "git::https://modules.example.com/aws.git//s3-bucket?ref=v1"

  bucket                   = "${local.prefix}-audit"
  control_object_ownership = true
  tags                     = local.tags

  lifecycle_rule = [
    {
      id     = "archive"
      status = "Enabled"
      filter = { prefix = "trail/" }

      transition = [
        { days = 30, storage_class = "STANDARD_IA" },
        { days = 90, storage_class = "GLACIER" },
      ]
    },
  ]
}

module "assets" {
  source = "git::https://modules.example.com/aws.git//s3-bucket?ref=v1"

  bucket     = "${local.prefix}-assets"
  versioning = { enabled = true }
  logging    = { target_bucket = module.logs.s3_bucket_id, target_prefix = "access/assets/" }
  website    = { index_document = "index.html" }
  cors_rule  = [{ allowed_methods = ["GET"], allowed_origins = var.site_origins }]
  tags       = local.tags

  lifecycle_rule = [
    { id = "previews", enabled = true, filter = { prefix = "previews/" }, expiration = { days = 7 } },
  ]

  # The logs' bucket must have its ACL first.
  depends_on = [module.logs]
}

data "aws_iam_policy_document" "partner" {
  statement {
    sid       = "Partner"
    actions   = ["s3:GetObject"]
    resources = ["arn:aws:s3:::${local.prefix}-exports/*"]

    principals {
      type        = "AWS"
      identifiers = ["arn:aws:iam::210987654321:root"]
    }
  }
}

module "exports" {
  source = "git::https://modules.example.com/aws.git//s3-bucket?ref=v1"

  bucket                                = "${local.prefix}-exports"
  attach_policy                         = true
  attach_deny_insecure_transport_policy = true
  policy                                = data.aws_iam_policy_document.partner.json
  tags                                  = local.tags

  server_side_encryption_configuration = {
    rule = {
      apply_server_side_encryption_by_default = { sse_algorithm = "AES256" }
    }
  }

  lifecycle_rule = jsonencode([
    { id = "daily", enabled = true, filter = { prefix = "daily/" }, expiration = { days = 14 } },
  ])
}

module "backups" {
  source = "git::https://modules.example.com/aws.git//s3-bucket?ref=v1"

  bucket                   = "${local.prefix}-backups"
  control_object_ownership = true
  object_ownership         = "ObjectWriter"
  acl                      = "log-delivery-write"
  tags                     = local.tags

  lifecycle_rule = [
    { id = "expire", enabled = true, filter = { prefix = "db/" }, expiration = { days = var.backup_days } },
  ]
}
