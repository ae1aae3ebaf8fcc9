"""Pieces of configuration that several tests use."""

import json

from tests.support import events


def local_file(filename, content='"hello"', name="a"):
    """Both are expressions."""
    return f'resource "local_file" "{name}" {{\n  filename = {filename}\n  content  = {content}\n}}\n'


def running(command, name="job", after=""):
    return (
        f'resource "terraform_data" "{name}" {{\n  depends_on = [{after}]\n'
        f'  provisioner "local-exec" {{ command = {json.dumps(command)} }}\n}}\n'
    )


HELLO = local_file('"hello.txt"')
NOTHING = 'resource "terraform_data" "first" {}\n'
UNKNOWN = "substr(terraform_data.first.id, 0, 0)"
"""An empty string that a plan cannot know, given NOTHING."""


def resources(state_text):
    return [resource["name"] for resource in json.loads(state_text)["resources"]]


def steps(executor):
    """The Terraform commands that have been started."""
    programs = events(executor.transcript_path, "program")
    return [each["argv"][1] for each in programs if each["path"].startswith("/opt/executor/terraform/bin/")]


SLOW = NOTHING + running("touch started; sleep 200", after="terraform_data.first")
WITH_PROVISIONER = (
    "version: 1\nextends: terraform\nterraform: {provisioners: [local-exec], backends: [http]}\n"
)
