"""What is known about particular programs and variables, apart from their command lines."""


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


SHELLS = frozenset({"bash", "sh", "dash", "rbash", "ash", "ksh", "zsh"})
SYSTEM_FOLDERS = frozenset({"/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin", "/usr/local/sbin"})

# In POSIX mode these win over a function of the same name.
SPECIAL_BUILTINS = _names(
    ". : break continue eval exec exit export readonly return set shift times trap unset"
)
POSIX_BUILTINS = SPECIAL_BUILTINS | _names(
    "[ alias bg cd command echo false fg getopts hash jobs kill local printf pwd read test true type ulimit "
    "umask unalias wait"
)
BUILTINS = POSIX_BUILTINS | _names(
    "bind builtin caller compgen complete compopt declare dirs disown enable fc help history let logout "
    "mapfile popd pushd readarray shopt source suspend typeset"
)

# Other names of one program. The gate knows these from the image; before a call runs, this table stands in.
SAME_PROGRAM = {
    "dash": "sh",
    "gawk": "awk",
    "gmake": "make",
    "mawk": "awk",
    "nawk": "awk",
    "nodejs": "node",
    "pip3": "pip",
    "py.test": "pytest",
    "python3": "python",
    "cc": "gcc",
    "c++": "g++",
    **{f"{name}3.{minor}": name for name in ("python", "pip") for minor in range(8, 20)},
}

# A program that runs as `NAME-SUBCOMMAND` too, and the folder in the image that holds those files.
DISPATCHERS = {"git": "/usr/lib/git-core"}

# They run whatever code they are given, inside their own process.
INTERPRETERS = frozenset({"python", "node", "perl", "ruby", "php", "lua", "deno", "bun", "awk", "pytest"})

# Variables and git settings whose value is a shell command.
COMMAND_VARIABLES = _names(
    "EDITOR VISUAL PAGER MANPAGER PROMPT_COMMAND SSH_ASKPASS GIT_ASKPASS GIT_EDITOR GIT_EXTERNAL_DIFF "
    "GIT_PAGER GIT_PROXY_COMMAND GIT_SEQUENCE_EDITOR GIT_SSH GIT_SSH_COMMAND"
)
GIT_COMMAND_SETTINGS = (
    r"core\.(pager|editor|sshcommand|fsmonitor|askpass|gitproxy)|sequence\.editor|diff\.external|pager\..*"
    r"|gpg\.(.*\.)?program|diff\..*\.(command|textconv)|filter\..*\.(clean|smudge|process)|merge\..*\.driver"
)

# Variables that make an allowed program run other code, whatever their value.
HIJACKING_VARIABLES = _names(
    "BASH_ALIASES BASH_CMDS BASH_ENV BASH_LOADABLES_PATH BASHOPTS EXECIGNORE GCONV_PATH GIT_EXEC_PATH "
    "LD_AUDIT LD_PRELOAD SHELLOPTS"
)
# Variables that list folders to load code from.
SEARCH_VARIABLES = frozenset({"PATH", "LD_LIBRARY_PATH"})

# Wrappers that join their operands and hand them to a shell.
JOINING_WRAPPERS = frozenset({"watch", "git submodule foreach"})
