"""Prints an AWS profile's keys, whether it uses SSO, assumes a role or runs a helper.

It is a process of its own so that no helper starts in the workspace, where the agent writes.
"""

import json
import sys

from botocore.exceptions import BotoCoreError, ClientError
from botocore.session import Session


def main(profile: str) -> None:
    try:
        session = Session(profile=profile)
        for fallback in ("container-role", "iam-role"):  # A profile with no keys must not get the machine's.
            session.get_component("credential_provider").remove(fallback)
        credentials = session.get_credentials() or sys.exit("the profile has no credentials")
        keys = credentials.get_frozen_credentials()
    except (BotoCoreError, ClientError) as error:
        sys.exit(str(error))
    variables = {
        "AWS_ACCESS_KEY_ID": keys.access_key,
        "AWS_SECRET_ACCESS_KEY": keys.secret_key,
        "AWS_SESSION_TOKEN": keys.token or "",
    }
    print(json.dumps(variables))


if __name__ == "__main__":
    main(sys.argv[1])
