module "orders" {
  source = "git::https://modules.example.com/aws.git//sqs?ref=v1"

  name                      = "${local.prefix}-orders"
  message_retention_seconds = 345600
  create_dlq                = true
  create_queue_policy       = true
  tags                      = local.tags

  queue_policy_statements = {
    send = {
      actions    = ["sqs:SendMessage"]
      principals = [{ type = "AWS", identifiers = ["arn:aws:iam::123456789012:root"] }]
    }
  }
}

module "jobs" {
  source   = "git::https://modules.example.com/aws.git//sqs?ref=v1"
  for_each = { mail = { timeout = 60 }, resize = { timeout = 300 } }

  name                       = "${local.prefix}-${each.key}"
  visibility_timeout_seconds = each.value.timeout
  tags                       = local.tags
}
