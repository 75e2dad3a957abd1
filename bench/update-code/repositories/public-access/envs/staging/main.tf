terraform {
  backend "local" {}
}

provider "aws" {}

module "checkout" {
  source = "../../modules/service"

  name   = "checkout-staging"
  bucket = "shop-staging-assets"
}
