"""Verdicts on Terraform sources and plans. Nothing here runs Terraform or opens a file."""
