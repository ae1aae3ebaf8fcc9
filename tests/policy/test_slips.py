import re

import pytest

from executor.errors import PolicyError
from executor.session.catalog import BUILT_IN
from executor.tool_spec import BUILT_IN_NAMES


@pytest.mark.parametrize(
    ("text", "line", "slip"),
    [
        ("commands:\n  deny:\n    - rm -r\n      - make deploy", 5, "Line up their dashes"),
        ("commands:\n  deny:\n  - command: rm\n    reason: No\n      - make", 6, "Line up their dashes"),
        ("files:\r\n  hidden:\r\n  - a\r\n   - b", 5, "Line up their dashes"),
        ("commands:\n  ask: [rm -r\n    make deploy]", 3, "several lines"),
        ("commands:\n  deny:\n  - |\n    rm\n    nc", 4, "several lines"),
        ("files:\n  hidden: [a\n    b]", 3, "several lines"),
        ("commands:\n  deny:\n  - rm -r, make deploy", 4, "several commands"),
        ("commands: {deny: [git push \u2013\u2013force]}", 2, "typographic"),
        ("commands: {deny: [git\u200b push]}", 2, "invisible"),
        ("commands: {deny: [\u0441url]}", 2, "looks like ASCII"),
        ("commands: {deny: ['git push:*']}", 2, "placeholder"),
        ("commands: {deny: ['git push <remote>']}", 2, "placeholder"),
        ("commands: {deny: ['^rm']}", 2, "regular expression"),
        ("commands: {deny: ['git push.*']}", 2, "regular expression"),
        ("commands: {deny: ['git push|pull']}", 2, "alternatives"),
        ("commands: {deny: ['git {push,pull}']}", 2, "alternatives"),
        ("commands: {deny: [rm $TARGET]}", 2, "variable"),
        ("commands: {deny: [Git push]}", 2, "capitals"),
        ("commands: {deny: [--force]}", 2, "starts with a flag"),
        ("files: {hidden: [\u201cprivate\u201d]}", 2, "quotes"),
        ("files: {read_only: ['$HOME/x']}", 2, "variable"),
        ("files: {hidden: ['^secret$']}", 2, "regular expression"),
        ("files:\n  hidden:\n  - secrets, keys", 4, "several patterns"),
        ("files: {hidden: ['*.pem *.key']}", 2, "several patterns"),
        ("files: {hidden: ['secrets ']}", 2, "edge"),
        ("files: {hidden: [{path: 'a/*.json', except: ['a/*']}]}", 2, "exception"),
        ("terraform: {deny: [{attributes: ['size=large']}]}", 2, "holds a value"),
        ("terraform: {ask: [{attributes: ['tags[\"Name\"]']}]}", 2, "dots"),
        ("terraform: {deny: [{type: aws_s3_bucket.logs}]}", 2, "`address`"),
        ("terraform: {deny: [{address: web}]}", 2, "only a name"),
        ("terraform: {deny: [{workspace: 'prod|live'}]}", 2, "workspace's name"),
        ("tools: {deny: [write_file]}", 2, "built in"),
    ],
)
def test_a_restriction_that_cannot_match_does_not_load(policy_from, text, line, slip):
    with pytest.raises(PolicyError, match=rf"(?s)\.yaml:{line}: .*{re.escape(slip)}"):
        policy_from(text)


@pytest.mark.parametrize(
    ("rule", "command"),
    [
        ("rm -rf ~", 'rm -fr "$HOME"'),
        ("rm -rf $HOME/.cache", "rm -rf ~/.cache"),
        ("kubectl\n      delete", "kubectl delete pod"),
        ("psql -c 'DROP; a, b'", "psql -c 'DROP; a, b'"),
        ("cat secret.*", "cat secret.txt"),
        ("cut -d, -f1", "cut -d, -f1 a"),
        ("docker run -v /:*", "docker run -v /:/host a"),
        ("cat café", "cat café"),
    ],
)
def test_a_command_rule_that_means_what_it_says_loads(policy_from, rule, command):
    assert policy_from(f"commands:\n  allow: ['*']\n  deny:\n    - {rule}").check(command).verdict == "deny"


@pytest.mark.parametrize(
    "path",
    ["$RECYCLE.BIN", "routes/$id.tsx", "app/[id]/page.tsx", "Smith, John.pdf", "Bob\u2019s notes", "a - b"],
)
def test_an_unusual_name_can_be_hidden(policy_from, path):
    assert policy_from(f'files: {{hidden: ["{path}"]}}').check_path(path, "read").verdict == "deny"


def test_the_built_in_names_are_the_catalogs():
    assert set(BUILT_IN_NAMES) == set(BUILT_IN)
