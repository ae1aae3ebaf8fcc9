# Git for looking. `branch`, `tag`, `remote` and `config` can only list while .git is read-only.
version: 1
commands:
  allow: [git status, git diff, git log, git show, git blame, git grep, git branch, git tag, git remote,
          git config, git describe, git shortlog, git reflog, git rev-parse, git rev-list, git ls-files,
          git ls-tree, git cat-file, git show-ref, git for-each-ref, git symbolic-ref, git name-rev, git merge-base,
          git diff-tree, git diff-index, git diff-files, git check-ignore, git check-attr, git count-objects,
          git archive, git apply, git var, git version, git --version, git worktree list, git stash list,
          git stash show, git whatchanged, git show-branch, git cherry, git range-diff, git check-ref-format,
          git clean -n, git format-patch, git fsck, git help, git notes list, git notes show, git init,
          # A new repository or a clone belongs in /tmp, and the network list decides where from.
          {command: git clone,
           helpers: &transfer [git remote-http, git remote-https, git fetch-pack, git upload-pack, git pack-objects,
                               git index-pack, git unpack-objects, git verify-pack, sh]},
          {command: git ls-remote, helpers: *transfer},
          {command: git submodule status,
           helpers: [git submodule--helper, git sh-i18n--envsubst, git --exec-path, basename, sed, uname,
                     gettext, envsubst]}]
tests:
  - {expect: allow, command: "git --no-pager -C sub log --oneline -5"}
  - {expect: deny, command: "git push"}
  - {expect: deny, command: "git stash"}
