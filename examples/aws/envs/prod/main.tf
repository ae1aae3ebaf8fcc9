terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
  backend "s3" {
    bucket       = "acme-state"
    key          = "prod.tfstate"
    region       = "eu-west-1"
    use_lockfile = true
  }
}

provider "aws" {
  region = "eu-west-1"
}

variable "retention_days" { type = number }

module "service" {
  source         = "../../modules/service"
  name           = "acme-prod"
  retention_days = var.retention_days
}
