terraform {
  required_providers {
    local = {
      source = "hashicorp/local"
    }
  }
}

resource "local_file" "greeting" {
  filename        = "${path.module}/hello.txt"
  content         = "Hello from the sandbox.\n"
  file_permission = "0644"
}
