"""Verdicts before a command runs. `nc` stands for any unlisted program. The verdicts are model-labelled."""

import pytest

from executor.policy.shell.analysis import MAX_COMMAND_BYTES

RULES = """
commands:
  allow: [ls, cat, grep, sort, head, wc, echo, true, git, rm, make, tar, sed, python, pip, curl, npm,
          timeout, env, nice, nohup, stdbuf, xargs, find, bash, sh, flock, nproc, vault status]
  ask: [git commit, make deploy]
  deny: [git push, git reset --hard, git stash drop, rm -r, sed -i, find -delete, pip install, curl -X POST,
         npm publish, tar -x, python -c, ./danger.sh]
files:
  write: ["out/**", "draft*"]
  hidden: [.env]
"""

ALLOWED = {
    "chains": ["", "ls |& wc", "! ls", "ls &", "ls &&\n  wc", "{ ls; wc; } | sort", "time -p ls", "ls;\n\n"],
    "quoting": [
        "echo 'a; nc' \"b && nc\" c\\;nc",
        'echo "\\$(nc) \\`nc\\`"',
        "echo $'it\\'s; nc'",
        "echo a#b # $(nc)",
        "echo ${x:-'$(nc)'}",
        "echo \"${x//'`'/}\"",
        "grep -e '<(nc)' \"<(nc)\"",
        "ls \\\n  -l",
        "echo café ✓",
        "echo {a,b}.txt {1..100000} ~ $ a$",
    ],
    "here-documents": [
        "cat <<'A'\n$(nc)\nA",
        "cat <<\\A\n$(nc)\nA",
        "cat <<A\nnc; it's \\$(nc) \"\nA",
        "cat <<-A | wc\n\tnc\n\tA\nls",
        "cat <<A <<'B'\n$(ls)\nA\n$(nc)\nB",
        "cat > out/a.py << 'EOF'\nprint('a > b')\nEOF",
        "echo \"$(cat <<'A'\nit's (open\nA\n)\"",
        "echo $(cat <<A\nx\nA)",
        "cat <<< 'nc'",
        "cat <<A\nnever ended",
    ],
    "compound commands": [
        'while IFS= read -r line; do echo "$line"; done < list.txt',
        "for ((i = 0; i < 3; i++)); do echo $((i * 2)); done",
        "case $1 in nc) ls ;; a|b) wc ;; *) ;; esac",
        "[[ $a > b && $a =~ ^(x|y z)+$ ]] && ls",
        "(( 3 > 2 )) && ls",
        "if ls; then wc; elif ls; then :; else echo; fi",
        "a() { b; }; b() { ls; }; a",
        "walk() { ls; walk; }; walk",
        "nc() { ls; }; nc",
        "trap tidy EXIT; tidy() { ls; }",
        "f() { ls; }; export -f f; bash -c f",
        'run() { "$@"; }; run ls -l',
        "files=(a 'b c' $(ls)); echo \"${files[@]}\" ${#files[@]} ${!files[@]}",
        'declare -A m=([a]=1); for k in "${!m[@]}"; do echo ${m[$k]}; done',
    ],
    "builtins": [
        "set -euo pipefail; cd sub; pwd; export A=1 B; unset A; printf '%s\\n' a; [ -d . ]; false; exit 1",
        "command -v nc",
        "type nc; hash -r; trap - EXIT; trap '' INT; wait; umask 022",
        "source .venv/bin/activate && ls",
        "exec 2>&1",
        "set; declare -p PATH",
    ],
    "assignments": [
        "A=nc",
        "A=nc ls",
        "ENV=prod make",
        "PAGER=cat git log",
        "GIT_PAGER= git log",
        "PATH=/usr/bin:$PATH ls",
    ],
    "wrappers": [
        "env",
        "env -i A=1 nice -5 timeout -s KILL 5 stdbuf -oL nohup ls",
        "ls | xargs",
        "ls | xargs -n 1 -I {} wc -l {}",
        "find . -name nc -exec grep -l nc {} \\; -print",
        "find . -name '*.o' -exec rm {} +",
        "find . -name -exec",
        "find . -exec sh -c 'wc \"$1\"' _ {} \\;",
        "bash -euo pipefail -c 'ls' nc",
        "bash <<A\nls\nA",
        "bash --version",
        "eval 'ls -l'",
        "flock /tmp/lock -c ls",
        "env -S 'ls -l'",
    ],
    "scripts": [
        "./build.sh --fast",
        "bash build.sh nc",
        "sh < build.sh",
        "/tmp/job.sh",
        '"$PWD/build.sh"',
        "./test",
    ],
    "spellings": [
        "/bin/ls",
        "\\ls",
        "git -c color.ui=never --no-pager -C push log push",
        "git stash push",
        'git -C "$dir" log $range',
        "make -j $(nproc) test",
        "git reset --soft",
        "git checkout -b push",
        "git log -- commit",
        "rm -- -r",
        "rm -f a-r",
        "sed -e -i a",
        "sed -n s/-i//p a",
        "find . -name -delete",
        "find . -depth",
        "curl -X GET http://a",
        "curl -H -XPOST http://a",
        "python3.11 tool.py -c conf",
        "python -m pytest -c setup.cfg",
        "python -m pip list",
        "make -C deploy test",
        "make TARGET=deploy",
        "tar czf /tmp/x.tgz x",
        "vault --verbose status",
        "vault status -format json",
    ],
    "run-time arguments": [
        'for f in *.o; do rm "$f"; done',
        "rm *.o $(ls)",
        "ls | xargs rm",
        "for s in status log; do git $s; done",
        "tool=ls; $tool -l",
        'bash -c "ls $dir"',
    ],
    "redirects": [
        "ls >/dev/null 2>&1 <&- >&2 3>&1-",
        "ls &> out/log; ls >| draft.txt; ls > /tmp/x; ls > /dev/stderr",
        "cd out && ls > a",
        "cd out; ls > a",
        "cd out || exit 1; ls > a",
        "ls && cd out && ls > a",
        "cd sub && ls > ../out/a",
        "pushd sub; popd; ls > draft",
        "cd sub; cd -; ls > draft",
        "(cd sub); ls > draft",
        "cd /tmp && ls > a",
        "env -C out sh -c 'ls > a'",
        'ls > "out/$name.log"',
        'ls > "$HOME/a" 2> ~/b',
        "wc < .env.example < /etc/hostname",
        "ls > >(wc)",
        "echo '>' a \\> b",
    ],
}

ASKED = {
    "spellings": ["git -C sub commit -m push", "make -j 4 build deploy", "make V=1 deploy", "env git commit"],
    "run-time arguments": ["git commit -m \"$(cat <<'A'\ngit push\nA\n)\"", "make $target"],
}

DENIED = {
    "chains": ["ls || nc", "ls |& nc", "! nc", "{ nc; }", "time nc", "coproc nc", "ls # a\\\nnc", "exit; nc"],
    "quoting": [
        "n\\c",
        "$'\\x6ec'",
        "{nc,-l}",
        "echo a#$(nc)",
        "echo \\\\; nc",
        "echo 'a\\'; nc",
        "ls\rnc",
        "n?",
    ],
    "here-documents": [
        "cat <<A\n'$(nc)'\nA",
        "cat <<-A\n\t`nc`\n\tA",
        "cat <<'A'\nx\nA\nnc",
        "cat <<A | nc\nx\nA",
        "cat <<A; nc\nx\nA",
        "cat <<AB\nA\\\nB\nnc\nAB",
        "cat <<'A'\nx\\\nA\nnc",
        "cat <<A\n${x:-$(nc)}\nA",
        "cat <<< $(nc)",
    ],
    "substitutions": [
        "echo \"${x:-'$(nc)'}\"",
        "echo ${x/a/$(nc)}",
        "echo ${x:-<(nc)}",
        "echo $((1 + $(nc)))",
        "echo `echo \\`nc\\``",
        "echo $((nc) )",
        "ls > >(nc)",
        "ls > out/$(nc)",
        "a=$(nc)",
        "a=(1 $(nc))",
        "export a=`nc`",
        "a[$(nc)]=1",
        "[[ -n $(nc) ]]",
        "case $(nc) in *) ;; esac",
        "for a in $(nc); do :; done",
        "a='b[$(nc)]'; echo $((a))",
        "a='$(nc)'; echo ${a@P}",
        "printf -v 'a[$(nc)]' x",
        "PS4='$(nc)'; set -x; ls",
        "echo $\\\n(nc)",
    ],
    "functions": [
        "never() { nc; }",
        "function f { nc; }; f",
        "(nc() { :; }); nc",
        "ls && nc() { :; }; nc",
        "nc() { :; }; unset -f nc; nc",
        "nc() { :; }; command nc",
        "nc() { :; }; env nc",
        "nc; nc() { :; }",
        'run() { "$@"; }; run nc',
        'g() { git "$@"; }; g push',
    ],
    "assignments": [
        "PATH=/tmp:$PATH ls",
        "export PATH=.; ls",
        "PATH+=:. ls",
        "PA\\\nTH=. ls",
        "env PATH=bin ls",
        "unset PATH; ls",
        "read PATH",
        "for PATH in .; do ls; done",
        "declare -n p=PATH",
        "export 'LD_PRELOAD=x.so'",
        "LD_LIBRARY_PATH=. ls",
        "BASH_ENV=x bash -c ls",
        "GIT_EXTERNAL_DIFF=nc git diff",
        "hash -p /usr/bin/nc ls",
    ],
    "wrappers": [
        "nice -n 5 env -u A timeout --signal=KILL 1 nc",
        "timeout --sig KILL 1 nc",
        "sudo ls",
        "exec nc",
        "command -p nc",
        "builtin eval nc",
        "eval 'ls;' nc",
        "trap nc EXIT",
        "alias ls=nc",
        "env -S 'nc -l'",
        "xargs -0 -n1 nc",
        "xargs -I{} sh -c 'nc {}'",
        "find . -exec ls {} \\; -execdir nc \\;",
        "find . -ok git push \\;",
        "bash -lc nc",
        "bash -c -- nc",
        "bash -c '\"$@\"' _ nc",
        "sh -c \"bash -c 'nc'\"",
        "sh -c 'ls &>/dev/null nc'",
        "bash <<< nc",
        "bash <<'A'\nnc\nA",
        "source /dev/stdin <<< nc",
        "sort --compress-program=nc",
        "tar cf a --to-command nc",
        "git -c core.pager=nc log",
        "git -c alias.x='!nc' x",
        "git rebase -x 'git push'",
        "git submodule foreach 'ls; nc'",
        "git bisect run nc",
    ],
    "scripts": [
        "./ls",
        "./danger.sh",
        "bash danger.sh",
        "cd sub && ../danger.sh",
        ". ./danger.sh",
        "/opt/x/ls",
    ],
    "spellings": [
        "git --git-dir .git -c a=b --no-pager push",
        "git -c alias.p=push p",
        "git {push,origin}",
        "/usr/lib/git-core/git-push",
        "exec -a git-push git",
        "cd /usr/bin && ./git push",
        "git reset HEAD~ --har",
        "git stash -q drop",
        "rm -R a",
        "rm -vfR a",
        "rm --rec a",
        "sed -ni.bak p a",
        "sed --in-place=x p a",
        "find . -name a -delete",
        "curl -sXPOST http://a",
        "curl http://a --request=POST",
        "pip3 -q install a",
        "python3 -Im pip --proxy p install a",
        "python3 -uc 1",
        "npm --registry r publish",
        "tar xzf a",
        "vault --profile status destroy",
    ],
    "run-time arguments": [
        "x=push; git $x",
        "git $(echo push)",
        "echo push | xargs git",
        "git pus?",
        "flags='-f -r'; rm $flags a",
        "for o in -f -r; do rm $o a; done",
        'rm -r "$dir"',
        "rm $(echo -rf) a",
        "rm ${flags:--r} a",
        'flags=(-f -r); rm "${flags[@]}" a',
        'set -- -r; rm "$@" a',
        "c=ls; for i in 1 2; do $c; c=nc; done",
        "c=nc; (c=ls); $c",
    ],
    "redirects": [
        "> a",
        "ls 2> a",
        "ls &>> a",
        "ls >& a",
        "ls <> a",
        "ls {fd}> a",
        "exec 3> a",
        "[ 1 > a ]",
        "for i in 1; do ls; done > a",
        "f() { ls; } > a",
        "cat <<A > a\nx\nA",
        "cd sub && ls > draft",
        "cd out | cat; ls > a",
        "(cd out); ls > a",
        "cd out || ls > a",
        "ls || cd out; ls > a",
        "if ls; then cd out; fi; ls > a",
        "f() { ls > draft; }; cd sub; f",
        "f=a; ls > $f",
        'ls > "$f"',
        "ls > /etc/a",
        "ls > /tmp/../workspace/a",
        "ls > /dev/tcp/example.com/80",
        "cd sub; cat < ../.env",
        "echo $(< .env)",
        "cat < .en?",
        "cat < /proc/self/cwd/.env",
    ],
    "unreadable": [
        'echo "a',
        "echo $(ls",
        "if ls; then",
        "ls )",
        "ls | | wc",
        "ls\0",
        "$tool",
        'eval "$text"',
        'bash -c "$text"',
        "cat a | sh",
        "source <(cat a)",
        "ls | xargs env",
        "find . -exec {} \\;",
    ],
}


def cases(verdict, groups):
    return [
        pytest.param(verdict, each, id=f"{kind}: {each!r}")
        for kind, group in groups.items()
        for each in group
    ]


@pytest.fixture(scope="module")
def policy(policy_from):
    return policy_from(RULES)


@pytest.fixture(scope="module")
def ungated(policy_from):
    return policy_from(RULES + "exec_gate: false")


@pytest.mark.parametrize(
    ("verdict", "command"), cases("allow", ALLOWED) + cases("ask", ASKED) + cases("deny", DENIED)
)
def test_verdict(policy, verdict, command):
    decision = policy.check(command)
    assert decision.verdict == verdict, decision.reason


def test_without_the_gate_nothing_denied_becomes_allowed(ungated):
    assert [
        each for group in DENIED.values() for each in group if ungated.check(each).verdict != "deny"
    ] == []


@pytest.mark.parametrize(
    "command",
    [
        *ALLOWED["run-time arguments"],
        *ALLOWED["scripts"],
        "source env.sh",
        "read n; echo $((n + 1))",
        "timeout $t ls",
        'find . -name x "$action"',
        "alias ls=git",
    ],
)
def test_without_the_gate_what_it_would_judge_is_refused(ungated, command):
    assert ungated.check(command).verdict == "deny"


@pytest.mark.parametrize(
    "command",
    [
        'for f in *.txt; do wc -l "$f"; done',
        'rm -- "$f"; rm ./*.o',
        "i=0; while [ $i -lt 3 ]; do i=$((i + 1)); done",
        '[ -f "$f" ] && [ "$a" = "$b" ]',
        "f() { ls; }; f",
        "find . -exec rm {} +",
        'git log "$range"',
    ],
)
def test_without_the_gate_plain_work_goes_on(ungated, command):
    assert ungated.check(command).verdict == "allow", ungated.check(command).reason


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        ("echo " + "a" * MAX_COMMAND_BYTES, "longer than"),
        ("echo " + "$(" * 5000 + ")" * 5000, "nests"),
        ("( " * 5000, "nests"),
        ("echo " + "${a:-" * 5000, "nests"),
        ("echo " + "$((" * 5000, "nests"),
        ("env " * 5000 + "ls", "nests|steps"),
        ("eval " * 5000 + "ls", "nests|steps"),
        ("".join(f"f{n}() {{ f{n + 1}; f{n + 1}; }};" for n in range(20)) + "f20() { :; }; f0", "steps"),
    ],
    ids=range(8),
)
def test_a_command_past_a_limit_is_refused(policy, command, limit):
    decision = policy.check(command)
    assert decision.verdict == "deny"
    assert any(word in decision.reason for word in limit.split("|"))


def test_a_verdict_names_its_rule_and_what_to_do_instead(policy_from):
    policy = policy_from(
        "commands:\n  allow: [ls, git status]\n  deny:\n    - {command: git push, reason: Ask first.}"
    )
    decision = policy.check("ls && git push origin")
    assert (decision.subject, decision.rule) == ("git push origin", "git push")
    assert decision.origin == f"{policy.source}:5"
    assert "Ask first." in decision.reason
    assert [(part.verdict, part.subject) for part in decision.parts] == [
        ("allow", "ls"),
        ("deny", "git push origin"),
    ]
    assert "It allows: git status." in policy.check("git log").reason
    assert "It allows: ls, git." in policy.check("nc").reason


@pytest.mark.parametrize(
    ("rules", "allowed", "denied"),
    [
        ("allow: [python -m pytest]", "python3 -B -m pytest -x", "python -c 1 -m pytest"),
        ("allow: [python manage.py test]", "python ./manage.py test app", "python manage.py flush"),
        ("allow: [curl -X GET]", "curl --request GET a", "curl -X GET -X PUT a"),
        ("allow: [npm install]", "npm i left-pad", "npm exec a"),
        ("allow: ['make test-*']", "make test-unit", "make install"),
        ("allow: [git log *]", "git log", "git logs"),
        ("allow: [./build/*]", "cd build && ./app", "./build/deep/app"),
        ("allow: [{command: xargs, helpers: [wc]}]", "xargs wc", "xargs wc; wc"),
        ("allow: [rm]\n  deny: [rm -rf /]", 'rm -rf "$dir" /tmp/a', "rm -f a -R //"),
        ("allow: [tool]\n  deny: [tool --env prod]", "tool run --env test", "tool run --env=prod"),
        ("allow: [tool]\n  deny: [tool drop]", "tool list drop", "tool --env prod drop"),
        ("allow: [tool]\n  deny: [tool -xy]", "tool -x", "tool -y -ax"),
        ("allow: [git]\n  deny: [git --no-verify]", "git commit -m --no-verify", "git push --no-verify"),
        ("allow: [git]\n  deny: [git --no-verify]", "git log -n 1", "git commit -n"),
        ("allow: [git]\n  deny: [git push --force]", "git push origin main", "git push origin +main"),
        ("allow: [git]\n  deny: [git branch -D]", "git branch -d a", "git branch --delete --force a"),
        ("allow: [git]\n  deny: [git branch -d]", "git branch -f a", "git branch -D a"),
        (
            "allow: [terraform]\n  deny: [terraform apply -destroy]",
            "terraform apply",
            "terraform -chdir=a apply --destroy",
        ),
        ("allow: ['*']\n  deny: [nc, eval]", "$anything; cat a | sh", "eval ls"),
    ],
)
def test_rule_forms(policy_from, rules, allowed, denied):
    policy = policy_from(f"commands:\n  {rules}")
    assert (policy.check(allowed).verdict, policy.check(denied).verdict) == ("allow", "deny")


def test_the_strictest_rule_wins_in_any_order(policy_from):
    policy = policy_from("commands: {allow: [git push origin, git log], ask: [git], deny: [git push]}")
    verdicts = [policy.check(command).verdict for command in ("git push origin", "git log", "git status")]
    assert verdicts == ["deny", "ask", "ask"]
