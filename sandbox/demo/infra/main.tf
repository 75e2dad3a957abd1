terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws", version = "6.46.0" }
  }

  backend "s3" {
    bucket         = "state"
    key            = "prod.tfstate"
    use_lockfile   = true
    use_path_style = true
  }
}

provider "aws" {
  s3_use_path_style = true
}

resource "aws_vpc" "main" {
  cidr_block = "10.0.0.0/16"
  tags       = { Name = "main" }
}

resource "aws_security_group" "web" {
  name   = "web"
  vpc_id = aws_vpc.main.id

  ingress {
    protocol    = "tcp"
    from_port   = 443
    to_port     = 443
    cidr_blocks = ["10.0.0.0/16"]
  }
}

resource "aws_cloudwatch_log_group" "app" {
  name              = "app"
  retention_in_days = 30
}
