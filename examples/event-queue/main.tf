# Pushes the writes of one account and region to a queue, for `aws.eventQueue`. A trail must be logging there.
# IAM and Route 53 log in us-east-1, so apply it there too.

terraform {
  required_providers {
    aws = {
      source  = "registry.terraform.io/hashicorp/aws"
      version = ">= 5.0"
    }
  }
}

variable "name" {
  type    = string
  default = "driftwarden-events"
}

variable "worker_role" {
  description = "The name of the worker's own role. It is not the role that plans."
  type        = string
}

# An event holds what the caller sent, which may be a secret. So both queues are encrypted, and keep it for a day.
resource "aws_sqs_queue" "events" {
  name                      = var.name
  sqs_managed_sse_enabled   = true
  message_retention_seconds = 86400
  redrive_policy = jsonencode({
    deadLetterTargetArn = aws_sqs_queue.unread.arn
    maxReceiveCount     = 20
  })
}

# driftwarden deletes nothing that is not a CloudTrail event. Such messages end up here.
resource "aws_sqs_queue" "unread" {
  name                      = "${var.name}-unread"
  sqs_managed_sse_enabled   = true
  message_retention_seconds = 86400
}

resource "aws_cloudwatch_event_rule" "writes" {
  name        = var.name
  description = "Successful writes, for driftwarden"
  event_pattern = jsonencode({
    # Only AWS can put an event with such a source on a bus.
    source      = [{ prefix = "aws." }]
    detail-type = ["AWS API Call via CloudTrail"]
    detail = {
      eventCategory = ["Management"]
      errorCode     = [{ exists = false }]
    }
  })
}

resource "aws_cloudwatch_event_target" "queue" {
  rule = aws_cloudwatch_event_rule.writes.name
  arn  = aws_sqs_queue.events.arn
}

# A message can name a person as the caller. So the rule may send, and nobody else, whatever their own policies allow.
resource "aws_sqs_queue_policy" "events" {
  queue_url = aws_sqs_queue.events.id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Sid       = "TheRuleSends"
        Effect    = "Allow"
        Principal = { Service = "events.amazonaws.com" }
        Action    = "sqs:SendMessage"
        Resource  = aws_sqs_queue.events.arn
        Condition = { ArnEquals = { "aws:SourceArn" = aws_cloudwatch_event_rule.writes.arn } }
      },
      {
        Sid       = "NobodyElseSends"
        Effect    = "Deny"
        Principal = "*"
        Action    = "sqs:SendMessage"
        Resource  = aws_sqs_queue.events.arn
        Condition = { ArnNotEquals = { "aws:SourceArn" = aws_cloudwatch_event_rule.writes.arn } }
      },
    ]
  })
}

resource "aws_iam_role_policy" "worker" {
  name_prefix = "${var.name}-"
  role        = var.worker_role
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"]
      Resource = aws_sqs_queue.events.arn
    }]
  })
}

output "event_queue" {
  description = "The value for aws.eventQueue."
  value       = aws_sqs_queue.events.url
}
