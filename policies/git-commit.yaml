# Lets the agent commit in the workspace's own repository: `extends: [workspace, git-commit]`.
# Only history and the index become writable. Hooks, configuration and whatever else git could be made to run
# stay read-only, as do nested repositories.
version: 1
extends: git
commands:
  allow: [git add, git rm, git mv, git restore, git checkout, git switch, git reset,
          {command: git commit, helpers: [git maintenance run, git gc --auto]},
          {command: git stash, helpers: [git update-index, git clean, git read-tree, git checkout-index]}]
files:
  read_only:
    - path: .git/*
      except: [.git/objects, .git/refs, .git/logs, .git/index, .git/index.stash.*, .git/HEAD, .git/ORIG_HEAD,
               .git/AUTO_MERGE, .git/COMMIT_EDITMSG, .git/packed-refs, .git/packed-refs.new, .git/*.lock]
      reason: Git runs what its hooks and configuration name. You may add and commit.
    - .git/objects/info/*alternates
    - "*/**/.git"
tests:
  - {expect: allow, command: "git add -A && git commit -m 'Fix the parser'"}
  - {expect: deny, command: "git commit -m done && git push"}
