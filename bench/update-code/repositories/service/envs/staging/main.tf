terraform {
  backend "local" {}
}

provider "aws" {}

module "app" {
  source = "../../modules/app"

  name = "staging"
  disk = { size = 10 }
}
