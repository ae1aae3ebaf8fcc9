# Guardrails for the AWS provider. They ask before a risky change that your own rules allow, and allow nothing.
version: 1
terraform:
  providers: [hashicorp/aws]
  ask:
    # A prefix this short covers a large part of the internet.
    - type: "aws_*security_group"
      attributes: [ingress]
      when: >-
        has(after.ingress) && after.ingress != null && after.ingress.exists(rule,
          (asList(rule.?cidr_blocks.orValue([])) + asList(rule.?ipv6_cidr_blocks.orValue([])))
            .exists(cidr, cidr.matches('/[0-7]$')))
      reason: &anywhere It lets traffic in from anywhere.
      if_allowed: true
    - type: aws_security_group_rule
      when: >-
        after.type == 'ingress' &&
        (asList(after.?cidr_blocks.orValue([])) + asList(after.?ipv6_cidr_blocks.orValue([])))
          .exists(cidr, cidr.matches('/[0-7]$'))
      reason: *anywhere
      if_allowed: true
    - type: aws_vpc_security_group_ingress_rule
      when: >-
        (asList(after.?cidr_ipv4.orValue([])) + asList(after.?cidr_ipv6.orValue([])))
          .exists(cidr, cidr.matches('/[0-7]$'))
      reason: *anywhere
      if_allowed: true
    - type: "aws_*"
      attributes: [publicly_accessible]
      when: after.?publicly_accessible.orValue(false) == true
      reason: It gets a public address.
      if_allowed: true
    - type: aws_lambda_function_url
      when: after.authorization_type == 'NONE'
      reason: Anyone can call it.
      if_allowed: true

    - type: "aws_s3_*"
      attributes: [acl]
      when: after.?acl.orValue('') in ['public-read', 'public-read-write', 'authenticated-read']
      reason: &public It makes data public.
      if_allowed: true
    - type: aws_s3_bucket
      attributes: [grant]
      when: >-
        has(after.grant) && after.grant != null && after.grant.exists(grant,
          asList(grant.?uri.orValue([])).exists(uri, uri.contains('/global/')))
      reason: *public
      if_allowed: true
    - type: aws_s3_bucket_acl
      when: >-
        has(after.access_control_policy) && after.access_control_policy.exists(policy,
          has(policy.grant) && policy.grant.exists(grant, grant.grantee.exists(grantee,
            asList(grantee.?uri.orValue([])).exists(uri, uri.contains('/global/')))))
      reason: *public
      if_allowed: true
    - type: "aws_s3_*public_access_block"
      when: >-
        after == null || after.block_public_acls != true || after.block_public_policy != true ||
        after.ignore_public_acls != true || after.restrict_public_buckets != true
      reason: It lifts a block on public access.
      if_allowed: true
    - type: "aws_*"
      attributes: [shared_accounts]
      when: "'all' in asList(after.?shared_accounts.orValue([]))"
      reason: *public
      if_allowed: true
    - type: aws_ami_launch_permission
      when: after.?group.orValue('') == 'all'
      reason: *public
      if_allowed: true
    - type: "aws_*"
      attributes: [policy, access_policy, access_policies, assume_role_policy]
      when: >-
        (asList(after.?policy.orValue([])) + asList(after.?access_policy.orValue([])) +
         asList(after.?access_policies.orValue([])) + asList(after.?assume_role_policy.orValue([])))
        .filter(text, type(text) == string && text.contains('Statement'))
        .exists(text, asList(json(text).Statement).exists(s, s.Effect == 'Allow' &&
          (has(s.NotPrincipal) || asList(s.?Principal.orValue([])).exists(who,
            who == '*' || type(who) == map && '*' in asList(who.?AWS.orValue([])))) &&
          !s.?Condition.orValue({}).exists(test, test.matches('^(String|Arn)(Equals|Like)$') &&
            s.Condition[test].exists(key, !asList(s.Condition[test][key]).exists(value, value == '*') &&
              key.matches('(?i):(Source(Arn|Account|Owner|Vpce?|OrgID)|Principal(Arn|Account|OrgID)|CallerAccount)$')))))
      reason: Its policy lets anyone in.
      if_allowed: true

    - type: "aws_iam_*policy"
      attributes: [policy]
      when: >-
        has(after.policy) && asList(json(after.policy).Statement).exists(s, s.Effect == 'Allow' &&
          (has(s.NotAction) || asList(s.Action).exists(action, action.matches('^([^:]*:)?[*]+$'))))
      reason: &wildcard It allows every action, or all of a service's.
      if_allowed: true
    - type: aws_iam_role
      attributes: [inline_policy]
      when: >-
        has(after.inline_policy) && after.inline_policy.exists(inline, inline.policy != null && inline.policy != '' &&
          asList(json(inline.policy).Statement).exists(s, s.Effect == 'Allow' &&
            (has(s.NotAction) || asList(s.Action).exists(action, action.matches('^([^:]*:)?[*]+$')))))
      reason: *wildcard
      if_allowed: true
    - type: aws_ssoadmin_permission_set_inline_policy
      when: >-
        asList(json(after.inline_policy).Statement).exists(s, s.Effect == 'Allow' &&
          (has(s.NotAction) || asList(s.Action).exists(action, action.matches('^([^:]*:)?[*]+$'))))
      reason: *wildcard
      if_allowed: true
    - type: "aws_*"
      attributes: [policy_arn, policy_arns, managed_policy_arn, managed_policy_arns]
      when: >-
        (asList(after.?policy_arn.orValue([])) + asList(after.?policy_arns.orValue([])) +
         asList(after.?managed_policy_arn.orValue([])) + asList(after.?managed_policy_arns.orValue([])))
        .exists(arn, arn.matches(':aws:policy/(AdministratorAccess|PowerUserAccess|IAMFullAccess)$'))
      reason: It attaches a policy for administrators.
      if_allowed: true

    - type: "aws_*"
      attributes: [encrypted, storage_encrypted, at_rest_encryption_enabled, transit_encryption_enabled]
      when: >-
        [after.?encrypted, after.?storage_encrypted, after.?at_rest_encryption_enabled,
         after.?transit_encryption_enabled].exists(flag, flag.orValue(true) in [false, 'false']) ||
        before != null && before.?storage_encrypted.orValue(false) == true &&
          after.?storage_encrypted.orValue(true) != true
      reason: &unencrypted It switches encryption off.
      if_allowed: true
    - type: aws_instance
      attributes: ["*_block_device.*.encrypted"]
      when: >-
        has(after.root_block_device) && after.root_block_device.exists(d, d.?encrypted.orValue(true) == false) ||
        has(after.ebs_block_device) && after.ebs_block_device.exists(d, d.?encrypted.orValue(true) == false)
      reason: *unencrypted
      if_allowed: true
    - type: "aws_*"
      attributes: [encrypt_at_rest, node_to_node_encryption]
      when: >-
        has(after.encrypt_at_rest) && after.encrypt_at_rest.exists(each, each.enabled == false) ||
        has(after.node_to_node_encryption) && after.node_to_node_encryption.exists(each, each.enabled == false)
      reason: *unencrypted
      if_allowed: true
    - type: aws_sqs_queue
      attributes: [sqs_managed_sse_enabled, kms_master_key_id]
      when: >-
        after.?sqs_managed_sse_enabled.orValue(true) == false && after.?kms_master_key_id.orValue('') in ['', null]
      reason: *unencrypted
      if_allowed: true
    - type: "aws_*"
      actions: [update]
      attributes: [kms_master_key_id, kms_key_id, encryption_type]
      when: >-
        [before.?kms_master_key_id, before.?kms_key_id].exists(key, !(key.orValue('') in ['', null])) &&
        [after.?kms_master_key_id, after.?kms_key_id].all(key, key.orValue('') in ['', null])
      reason: It takes away an encryption key.
      if_allowed: true
    - type: aws_ebs_encryption_by_default
      when: after == null || after.enabled == false
      reason: *unencrypted
      if_allowed: true
    - type: aws_s3_bucket_server_side_encryption_configuration
      actions: [delete]
      reason: *unencrypted
      if_allowed: true
    - type: "aws_*"
      actions: [update]
      attributes: [deletion_protection, deletion_protection_enabled, enable_deletion_protection, disable_api_termination]
      when: >-
        [[before.?deletion_protection, after.?deletion_protection],
         [before.?deletion_protection_enabled, after.?deletion_protection_enabled],
         [before.?enable_deletion_protection, after.?enable_deletion_protection],
         [before.?disable_api_termination, after.?disable_api_termination]]
        .exists(flag, flag[0].orValue(false) in [true, 'ACTIVE'] && !(flag[1].orValue(false) in [true, 'ACTIVE']))
      reason: It switches deletion protection off.
      if_allowed: true

    - type: "aws_*"
      actions: [delete]
      when: >-
        type.matches('^aws_(' + [
          's3_(directory_)?bucket', 's3_(bucket_)?object', 's3tables_table(_bucket)?', 'glacier_vault',
          'ebs_(volume|snapshot)', 'ami', 'instance', 'efs_file_system', 'fsx_.*_(file_system|volume)',
          'db_instance', 'db_(cluster_)?snapshot', 'rds_(global_)?cluster', 'dsql_cluster',
          '(docdb|neptune|redshift|memorydb|msk|msk_serverless|dax|elasticache)_cluster', 'docdbelastic_cluster',
          'elasticache_(replication_group|serverless_cache)', 'redshiftserverless_namespace',
          'dynamodb_(global_)?table(_replica|_item)?', 'keyspaces_(table|keyspace)', 'qldb_ledger',
          'timestreamwrite_(table|database)', '(opensearch|elasticsearch)_domain', 'opensearchserverless_collection',
          'glue_catalog_(table|database)', 'lightsail_(database|disk|bucket|instance)',
          'sqs_queue', 'kinesis_(video_)?stream', 'mq_broker', 'cloudwatch_log_group', 'backup_vault',
          'ecr(public)?_repository', 'codecommit_repository', 'codeartifact_repository', 'cognito_user_pool',
          'kms_(external_|replica_)?key', 'secretsmanager_secret', 'ssm_parameter', 'route53_zone'
        ].join('|') + ')$')
      reason: It deletes or replaces something that holds data.
      if_allowed: true
tests:
  - expect: ask
    if_allowed: true
    change: {type: aws_security_group, after: {ingress: [{cidr_blocks: [10.0.0.0/8]}, {cidr_blocks: [0.0.0.0/0]}]}}
  - expect: ask
    if_allowed: true
    change: {type: aws_default_security_group, after: {ingress: [{cidr_blocks: null, ipv6_cidr_blocks: ['::/0']}]}}
  - expect: ask
    if_allowed: true
    change: {type: aws_security_group, after: {ingress: [{cidr_blocks: [(known after apply)]}]}}
  - expect: allow
    if_allowed: true
    change: {type: aws_security_group, after: {ingress: [{cidr_blocks: [10.0.0.0/8], security_groups: [(known after apply)]}]}}
  - expect: allow
    if_allowed: true
    change: {type: aws_security_group, after: {egress: [{cidr_blocks: [0.0.0.0/0]}]}}
  - expect: allow
    if_allowed: true
    change: {type: aws_security_group, before: {ingress: [{cidr_blocks: [0.0.0.0/0]}]}}
  - expect: ask
    if_allowed: true
    change: {type: aws_security_group_rule, after: {type: ingress, cidr_blocks: [0.0.0.0/1]}}
  - expect: allow
    if_allowed: true
    change: {type: aws_security_group_rule, after: {type: egress, cidr_blocks: [0.0.0.0/0]}}
  - expect: ask
    if_allowed: true
    change: {type: aws_vpc_security_group_ingress_rule, after: {cidr_ipv4: 0.0.0.0/0, cidr_ipv6: null}}
  - expect: allow
    if_allowed: true
    change: {type: aws_vpc_security_group_ingress_rule, after: {cidr_ipv4: 10.0.0.0/20}}
  - expect: ask
    if_allowed: true
    change: {type: aws_db_instance, after: {publicly_accessible: true}}
  - expect: ask
    if_allowed: true
    change: {type: aws_lambda_function_url, after: {authorization_type: NONE}}
  - expect: ask
    if_allowed: true
    change: {type: aws_s3_bucket_acl, after: {acl: public-read}}
  - expect: allow
    if_allowed: true
    change: {type: aws_s3_bucket_acl, after: {acl: private}}
  - expect: ask
    if_allowed: true
    change: {type: aws_s3_bucket, after: {grant: [{uri: /groups/global/AllUsers}]}}
  - expect: ask
    if_allowed: true
    change: {type: aws_s3_bucket_acl, after: {access_control_policy: [{grant: [{grantee: [{uri: /groups/global/AllUsers}]}]}]}}
  - expect: ask
    if_allowed: true
    change: {type: aws_s3_bucket_public_access_block, after: {block_public_acls: false}}
  - expect: ask
    if_allowed: true
    change: {type: aws_s3_account_public_access_block, before: {block_public_acls: true}}
  - expect: ask
    if_allowed: true
    change: {type: aws_db_snapshot, after: {shared_accounts: [all]}}
  - expect: ask
    if_allowed: true
    change: {type: aws_ami_launch_permission, after: {group: all}}
  - expect: ask
    if_allowed: true
    change: {type: aws_s3_bucket_policy, after: {policy: '{"Statement": [{"Effect": "Allow", "Principal": "*"}]}'}}
  - expect: ask
    if_allowed: true
    change: {type: aws_iam_role, after: {assume_role_policy: '{"Statement": [{"Effect": "Allow", "Principal": {"AWS": ["*"]}}]}'}}
  - expect: ask
    if_allowed: true
    change: {type: aws_s3_bucket_policy, after: {policy: '{"Statement": [{"Effect": "Allow", "Principal": "*", "Condition": {"Bool": {"aws:SecureTransport": "true"}}}]}'}}
  - expect: allow
    if_allowed: true
    change: {type: aws_sqs_queue_policy, after: {policy: '{"Statement": [{"Effect": "Allow", "Principal": "*", "Condition": {"ArnEquals": {"aws:SourceArn": "arn:topic"}}}]}'}}
  - expect: allow
    if_allowed: true
    change: {type: aws_s3_bucket_policy, after: {policy: '{"Statement": [{"Effect": "Deny", "Principal": "*"}]}'}}
  - expect: allow
    if_allowed: true
    change: {type: aws_iam_role, after: {assume_role_policy: '{"Statement": [{"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}}]}'}}
  - expect: ask
    if_allowed: true
    change: {type: aws_iam_policy, after: {policy: '{"Statement": [{"Effect": "Allow", "Action": "*"}]}'}}
  - expect: ask
    if_allowed: true
    change: {type: aws_iam_role_policy, after: {policy: '{"Statement": [{"Effect": "Allow", "Action": ["s3:GetObject", "iam:*"]}]}'}}
  - expect: ask
    if_allowed: true
    change: {type: aws_iam_user_policy, after: {policy: '{"Statement": {"Effect": "Allow", "NotAction": "iam:*"}}'}}
  - expect: allow
    if_allowed: true
    change: {type: aws_iam_policy, after: {policy: '{"Statement": [{"Effect": "Allow", "Action": "ec2:Describe*", "Resource": "*"}]}'}}
  - expect: ask
    if_allowed: true
    change: {type: aws_iam_role, after: {inline_policy: [{policy: '{"Statement": [{"Effect": "Allow", "Action": "*"}]}'}]}}
  - expect: ask
    if_allowed: true
    change: {type: aws_ssoadmin_permission_set_inline_policy, after: {inline_policy: '{"Statement": [{"Effect": "Allow", "Action": "*"}]}'}}
  - expect: ask
    if_allowed: true
    change: {type: aws_iam_role_policy_attachment, after: {policy_arn: 'arn:aws:iam::aws:policy/AdministratorAccess'}}
  - expect: allow
    if_allowed: true
    change: {type: aws_iam_role_policy_attachment, after: {policy_arn: 'arn:aws:iam::aws:policy/ReadOnlyAccess'}}
  - expect: ask
    if_allowed: true
    change: {type: aws_ebs_volume, after: {encrypted: false}}
  - expect: allow
    if_allowed: true
    change: {type: aws_ebs_volume, after: {encrypted: true}}
  - expect: ask
    if_allowed: true
    change: {type: aws_db_instance, before: {storage_encrypted: true}, after: {storage_encrypted: null}}
  - expect: ask
    if_allowed: true
    change: {type: aws_instance, after: {root_block_device: [{encrypted: false}]}}
  - expect: ask
    if_allowed: true
    change: {type: aws_opensearch_domain, after: {encrypt_at_rest: [{enabled: false}]}}
  - expect: ask
    if_allowed: true
    change: {type: aws_sqs_queue, after: {sqs_managed_sse_enabled: false}}
  - expect: ask
    if_allowed: true
    change: {type: aws_sns_topic, before: {kms_master_key_id: key}, after: {kms_master_key_id: null}}
  - expect: ask
    if_allowed: true
    change: {type: aws_ebs_encryption_by_default, after: {enabled: false}}
  - expect: ask
    if_allowed: true
    change: {type: aws_s3_bucket_server_side_encryption_configuration, before: {}}
  - expect: ask
    if_allowed: true
    change: {type: aws_db_instance, before: {deletion_protection: true}, after: {deletion_protection: false}}
  - expect: allow
    if_allowed: true
    change: {type: aws_db_instance, before: {deletion_protection: false}, after: {deletion_protection: true}}
  - expect: ask
    if_allowed: true
    change: {type: aws_dynamodb_table, before: {}}
  - expect: allow
    if_allowed: true
    change: {type: aws_s3_bucket_versioning, before: {}}
  - expect: ask
    if_allowed: true
    change: {type: aws_rds_cluster, actions: [delete, create], before: {}, after: {}}
  - expect: deny
    change: {type: aws_s3_bucket_acl, after: {acl: public-read}}
