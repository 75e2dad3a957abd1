variable "name" {
  type = string
}

variable "bucket" {
  type = string
}

variable "extra_policies" {
  type    = map(string)
  default = {}
}

module "role" {
  source = "git::https://modules.example.com/aws.git//iam/modules/iam-role?ref=v1"

  name            = var.name
  use_name_prefix = false
  policies        = merge({ queue = module.queue_policy.arn }, var.extra_policies)

  trust_policy_permissions = {
    tasks = {
      actions    = ["sts:AssumeRole"]
      principals = [{ type = "Service", identifiers = ["ecs-tasks.amazonaws.com"] }]
    }
  }

  create_inline_policy = true
  inline_policy_permissions = {
    objects = {
      actions   = ["s3:GetObject"]
      resources = ["arn:aws:s3:::${var.bucket}/*"]
    }
  }
}

module "queue_policy" {
  source = "git::https://modules.example.com/aws.git//iam/modules/iam-policy?ref=v1"

  name = "${var.name}-queue"
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = ["sqs:ReceiveMessage", "sqs:DeleteMessage"]
      Resource = ["arn:aws:sqs:us-east-1:123456789012:${var.name}"]
    }]
  })
}
