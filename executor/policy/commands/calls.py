from executor.policy.decision import Decision


def check_command(command, layers, files, *, gate):
    return Decision("deny", command, "The shell analysis is not written yet.")
