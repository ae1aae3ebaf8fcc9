variable "name" { type = string }
variable "retention_days" { type = number }

resource "aws_s3_bucket" "files" {
  bucket = "${var.name}-files"
  tags   = { Owner = "web" }
}

resource "aws_s3_bucket_public_access_block" "files" {
  bucket                  = aws_s3_bucket.files.id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

resource "aws_cloudwatch_log_group" "service" {
  name              = var.name
  retention_in_days = var.retention_days
  tags              = { Owner = "web" }
}
