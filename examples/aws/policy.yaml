# Dev and prod on AWS. Keep this file outside the workspace, change the names, and run `executor policy test`.
version: 1
extends: [terraform, aws]
network:
  terraform: ["*.amazonaws.com", registry.terraform.io, releases.hashicorp.com]
terraform:
  backends: [s3]
  roots:
    - dir: envs/dev
      backend: {bucket: acme-state, key: dev.tfstate}
      secrets: [{aws_profile: acme-dev}]
    - dir: envs/prod
      backend: {bucket: acme-state, key: prod.tfstate}
      var_files: [prod.tfvars]
      secrets: [{aws_profile: acme-prod}]
  allow:
    - {type: "aws_*", actions: [read]}
    - {type: "aws_*", dir: envs/dev}
  ask:
    - {type: "aws_*", dir: envs/prod, actions: [create, update, move, import], reason: This is production.}
  deny:
    - {dir: envs/prod, actions: [delete, forget], reason: Nothing is deleted in production.}
    - type: "aws_*"
      when: "!(region in ['eu-west-1', 'eu-central-1'])"
      reason: Stay in eu-west-1 or eu-central-1.
    - type: "aws_*"
      when: has(after.tags) && (after.tags == null || !('Owner' in after.tags))
      reason: Give it an Owner tag.
    - type: aws_instance
      when: "!after.instance_type.matches('^t3[.](micro|small|medium)$')"
      reason: Use a t3.micro, small or medium.
  max_changes: 30
tests:
  - expect: allow
    dir: envs/dev
    change: &queue {type: aws_sqs_queue, region: eu-west-1, after: {tags: {Owner: web}}}
  - {expect: ask, dir: envs/prod, change: *queue}
  - {expect: deny, dir: envs/copy-of-prod, change: *queue}
  - expect: deny
    dir: envs/prod
    change: {type: aws_sns_topic, region: eu-west-1, before: {name: alerts}}
  - expect: deny
    dir: envs/dev
    change: {type: aws_sqs_queue, region: us-east-1, after: {tags: {Owner: web}}}
  - expect: deny
    dir: envs/dev
    change: {type: aws_sqs_queue, region: eu-west-1, after: {tags: null}}
  - expect: deny
    dir: envs/dev
    change: {type: aws_instance, region: eu-west-1, after: {instance_type: m5.24xlarge, tags: {Owner: web}}}
  - expect: ask
    dir: envs/dev
    change: {type: aws_s3_bucket_acl, region: eu-west-1, after: {acl: public-read}}
