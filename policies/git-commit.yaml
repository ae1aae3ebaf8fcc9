# Lets the agent commit in the workspace's own repository: `extends: [workspace, git-commit]`.
# Only history and the index become writable. Hooks, configuration and whatever else git could be made to run
# stay read-only, as do nested repositories.
version: 1
extends: git
commands:
  allow: [git add, git rm, git mv, git restore, git checkout, git switch, git reset,
          git commit,
          {command: git stash, helpers: [git update-index, git clean, git read-tree, git checkout-index,
                                         git reset --hard]}]
  ask:
    - {command: git reset --hard, reason: &loses It discards changes that are not committed.}
    - {command: git checkout --, reason: *loses}
    - {command: git checkout -f, reason: *loses}
    - {command: git checkout -p, reason: *loses}
    - {command: git checkout --pathspec-from-file, reason: *loses}
    - {command: git restore --worktree, reason: *loses}
    - {command: git switch --discard-changes, reason: *loses}
    - {command: git rm -f, reason: *loses}
    - {command: git stash drop, reason: *loses}
    - {command: git stash clear, reason: *loses}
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
  - {expect: allow, command: "git checkout -b fix/v1.x && git restore --staged a.py && git checkout main"}
  - {expect: ask, command: "git checkout -- f"}
  - {expect: ask, command: "git checkout src/app.py"}
  - {expect: ask, command: "git checkout HEAD~ f"}
  - {expect: ask, command: "git restore ."}
  - {expect: ask, command: "git reset -q --hard"}
  - {expect: deny, command: "git commit -m done && git push"}
