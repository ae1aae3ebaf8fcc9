# Hides the usual secrets, and keeps the agent from changing what the host runs unasked.
version: 1
files:
  hidden:
    - path: "**/.env*"
      except: ["**/.env*.example", "**/.env*.sample", "**/.env*.template", "**/.env*.dist", "**/.env.example.*",
               "**/.env*[-_]example", "**/.env*[-_]sample", "**/.envrc"]
    - {path: "**/id_[rd]sa*", except: ["**/*.pub"]}
    - {path: "**/id_ecdsa*", except: ["**/*.pub"]}
    - {path: "**/id_ed25519*", except: ["**/*.pub"]}
    # Without its bundle of public roots a Python package cannot open a TLS connection.
    - {path: "**/*.pem", except: ["**/cacert.pem"]}
    - "**/*.key"
    - "**/*.p12"
    - "**/*.pfx"
    - "**/*.ppk"
    - "**/*.jks"
    - "**/.ssh"
    - "**/.gnupg"
    - "**/.npmrc"
    - "**/.netrc"
    - "**/.pypirc"
    - "**/.pgpass"
    - "**/.git-credentials"
    - "**/.vault-token"
    - "**/.terraformrc"
    - "**/credentials.tfrc.json"
    - "**/.aws"
    - "**/.azure"
    - "**/.kube"
    - "**/kubeconfig"
    - "**/.config/gcloud"
    - "**/.docker/config.json"
    - "**/credentials.json"
    - "**/*_credentials.json"
    - "**/service[-_]account*.json"
  read_only:
    - path: "**/.git"
      unless: git-commit
      reason: Change the files and leave git's own records to the user.
    - "**/.gitconfig"
    - "**/.githooks"
    - "**/.husky"
    - "**/.pre-commit-config.yaml"
    - "**/lefthook.yml"
    - "**/.hg"
    - "**/.envrc"
    - "**/.direnv"
    - "**/.mise.toml"
    - "**/mise.toml"
    - "**/.vscode"
    - "**/*.code-workspace"
    - "**/.idea"
    - "**/.zed"
    - "**/.devcontainer"
    - "**/.devcontainer.json"
    - "**/.exrc"
    - "**/.nvim.lua"
    - "**/.dir-locals.el"
    - "**/.claude"
    - "**/.cursor"
    - "**/.mcp.json"
    - "**/.terraform"
tests:
  - {expect: deny, read: api/.env.production}
  - {expect: allow, read: .env.example}
  - {expect: deny, read: deploy/id_ed25519}
  - {expect: allow, read: deploy/id_ed25519.pub}
  - {expect: allow, read: .envrc}
