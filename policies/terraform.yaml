# The default policy, and Terraform with the bundled providers. It asks before anything is deleted.
version: 1
extends: workspace
commands:
  # In the shell these only hand the request to the terraform tool, so the rules below still apply.
  allow: [terraform, tofu]
terraform:
  providers: [hashicorp/local, hashicorp/null, hashicorp/random]
  allow:
    - {type: "local_*", actions: &harmless [create, update, read, move]}
    - {type: "null_*", actions: *harmless}
    - {type: "random_*", actions: *harmless}
    - {type: terraform_data, actions: *harmless}
  ask:
    - {type: "local_*", actions: &drastic [delete, forget, import]}
    - {type: "null_*", actions: *drastic}
    - {type: "random_*", actions: *drastic}
    - {type: terraform_data, actions: *drastic}
tests:
  - {expect: allow, command: "terraform init && terraform apply -auto-approve"}
  - {expect: deny, command: "jq . < terraform.tfstate"}
  - {expect: deny, read: envs/prod/terraform.tfstate.backup}
