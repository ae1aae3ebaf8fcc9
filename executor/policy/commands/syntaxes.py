"""The command lines of well-known programs and their subcommands. Any other is read by convention."""

from executor.policy.commands.programs import SHELLS
from executor.policy.commands.syntax import Syntax

_COPY = "-f|--force -i|--interactive -n|--no-clobber -v|--verbose -u|--update? -b|--backup? -S|--suffix= "
_COPY += "-t|--target-directory= -T|--no-target-directory"
_OWNER = Syntax(
    "-R|--recursive -v|--verbose -c|--changes -f|--silent|--quiet -h|--no-dereference --reference="
)
_ENDS = "-n|--lines= -c|--bytes= -q|--quiet|--silent -v|--verbose -z|--zero-terminated"
_SEARCH = (
    "-e|--regexp= -f|--file= -i|--ignore-case -v|--invert-match -w|--word-regexp -x|--line-regexp -c|--count "
    "-l|--files-with-matches -n|--line-number -o|--only-matching -q|--quiet -F|--fixed-strings -a|--text "
    "-m|--max-count= -A|--after-context= -B|--before-context= -C|--context= -H|--with-filename"
)
_SHELL = Syntax(
    "-c -s -i -k -H -l|--login -e -u -x -v|--verbose -n -f -a -r|--restricted -o= -O= --norc --noprofile "
    "--posix --rcfile|--init-file= --version --help",
    ordered=True,
)
_COMPILER = Syntax("-o= -I= -L= -l= -D= -U= -x= -include= -isystem= -MF= -MT= -wrapper=", long_only=True)
_MESSAGE = "-m|--message= -F|--file="
_VERBOSITY = "-q|--quiet -v|--verbose"
_TERRAFORM = Syntax("-chdir? -help -version", subcommands=True, long_only=True)
_MAPFILE = Syntax("-C= -c= -d= -n= -O= -s= -u= -t")

SYNTAXES: dict[str, Syntax] = {
    # Files and text
    "rm": Syntax(
        "-r|-R|--recursive -f|--force -i -I --interactive? -d|--dir -v|--verbose --no-preserve-root "
        "--preserve-root? --one-file-system",
        any_order=True,
    ),
    "cp": Syntax(
        f"{_COPY} -r|-R|--recursive -a|--archive -l|--link -s|--symbolic-link -p --preserve?",
        means="-a|--archive=-a,-r",
    ),
    "mv": Syntax(_COPY),
    "ln": Syntax(f"{_COPY} -s|--symbolic -r|--relative"),
    "mkdir": Syntax("-p|--parents -m|--mode= -v|--verbose", any_order=True),
    "rmdir": Syntax("-p|--parents -v|--verbose", any_order=True),
    "touch": Syntax("-c|--no-create -d|--date= -r|--reference= -t= -a -m", any_order=True),
    "chmod": _OWNER,
    "chown": _OWNER,
    "chgrp": _OWNER,
    "ls": Syntax(
        "-a|--all -A|--almost-all -R|--recursive -r|--reverse -d|--directory -h|--human-readable -i|--inode "
        "-I|--ignore= -w|--width= -l -t -S -1 --color?",
        any_order=True,
    ),
    "cat": Syntax("-n|--number -b|--number-nonblank -A|--show-all -s|--squeeze-blank", any_order=True),
    "head": Syntax(_ENDS, any_order=True),
    "tail": Syntax(f"{_ENDS} -f|--follow? -F --pid= -s|--sleep-interval=", any_order=True),
    "tee": Syntax("-a|--append -i|--ignore-interrupts", any_order=True),
    "truncate": Syntax("-s|--size= -r|--reference= -c|--no-create", any_order=True),
    "date": Syntax("-s|--set= -d|--date= -f|--file= -r|--reference= -u|--utc|--universal -I|--iso-8601?"),
    "grep": Syntax(
        f"{_SEARCH} -r|-R|--recursive|--dereference-recursive -E|--extended-regexp -P|--perl-regexp "
        "-L|--files-without-match -h|--no-filename --include= --exclude= --exclude-dir= -d|--directories= "
        "--color?"
    ),
    "rg": Syntax(
        f"{_SEARCH} -g|--glob= -t|--type= -T|--type-not= -r|--replace= -z|--search-zip -u|--unrestricted "
        "-.|--hidden -L|--follow --files --pre= --pre-glob= --hostname-bin=",
        runs="--pre --hostname-bin",
    ),
    "sed": Syntax(
        "-i|--in-place? -n|--quiet|--silent -e|--expression= -f|--file= -E|-r|--regexp-extended "
        "-s|--separate -z|--null-data -l|--line-length= -u|--unbuffered"
    ),
    "awk": Syntax("-F|--field-separator= -v|--assign= -f|--file= -i|--include=", ordered=True),
    "sort": Syntax(
        "-o|--output= -k|--key= -t|--field-separator= -T|--temporary-directory= -S|--buffer-size= "
        "-r|--reverse -n|--numeric-sort -u|--unique -h|--human-numeric-sort -c|--check? "
        "--compress-program=",
        runs="--compress-program",
    ),
    "split": Syntax("-l|--lines= -b|--bytes= -n|--number= -a|--suffix-length= --filter=", runs="--filter"),
    "install": Syntax(
        "-m|--mode= -o|--owner= -g|--group= -d|--directory -t|--target-directory= -s|--strip "
        "--strip-program=",
        runs="--strip-program",
    ),
    "tar": Syntax(
        "-c|--create -x|--extract|--get -t|--list -r|--append -u|--update -f|--file= -C|--directory= "
        "-z|--gzip -j|--bzip2 -J|--xz -v|--verbose -P|--absolute-names -T|--files-from= "
        "-X|--exclude-from= --exclude= --remove-files --delete -I|--use-compress-program= --to-command= "
        "-F|--info-script|--new-volume-script= --checkpoint? --checkpoint-action= --rsh-command=",
        bare_options=True,
        runs="-I --to-command -F --rsh-command",
    ),
    "find": Syntax(
        "-name= -iname= -path|-wholename= -ipath|-iwholename= -regex= -iregex= -regextype= -lname= -ilname= "
        "-type= -xtype= -size= -perm= -user= -group= -uid= -gid= -newer= -newermt= -mtime= -atime= -ctime= "
        "-mmin= -amin= -cmin= -links= -inum= -samefile= -maxdepth= -mindepth= -printf= -fprint= -fls=",
        long_only=True,
    ),
    "curl": Syntax(
        "-X|--request= -d|--data|--data-raw|--data-binary|--data-ascii|--data-urlencode= -F|--form= --json= "
        "-T|--upload-file= -o|--output= -O|--remote-name -H|--header= -u|--user= -k|--insecure -L|--location "
        "-s|--silent -S|--show-error -f|--fail -I|--head -i|--include -v|--verbose -x|--proxy= -K|--config= "
        "-m|--max-time= -A|--user-agent= -w|--write-out= -b|--cookie= -c|--cookie-jar= -e|--referer= --url=",
        any_order=True,
    ),
    "wget": Syntax(
        "-O|--output-document= -o|--output-file= -q|--quiet -r|--recursive -P|--directory-prefix="
    ),
    "rsync": Syntax("-e|--rsh= -a|--archive -r|--recursive -n|--dry-run -v|--verbose --delete", runs="-e"),
    # Programs that run a command
    **dict.fromkeys(SHELLS, _SHELL),
    "env": Syntax(
        "-i|--ignore-environment -u|--unset= -C|--chdir= -S|--split-string= -0|--null -v|--debug -a|--argv0=",
        wraps=0,
        folder="-C",
    ),
    "xargs": Syntax(
        "-0|--null -a|--arg-file= -d|--delimiter= -E= -e|--eof? -I= -i|--replace? -L= -l|--max-lines? "
        "-n|--max-args= -P|--max-procs= -s|--max-chars= -r|--no-run-if-empty -t|--verbose -p|--interactive "
        "-x|--exit -o|--open-tty --process-slot-var= --version --help",
        wraps=0,
    ),
    "timeout": Syntax("-s|--signal= -k|--kill-after= -v|--verbose --foreground --preserve-status", wraps=1),
    "nice": Syntax("-n|--adjustment=", wraps=0),
    "ionice": Syntax("-c|--class= -n|--classdata= -p|--pid= -t|--ignore", wraps=0),
    "stdbuf": Syntax("-i|--input= -o|--output= -e|--error=", wraps=0),
    "time": Syntax("-f|--format= -o|--output= -a|--append -p|--portability -v|--verbose", wraps=0),
    "flock": Syntax("-w|--wait|--timeout= -E|--conflict-exit-code= -n|--nonblock -s|--shared -x|-e", wraps=1),
    "watch": Syntax("-n|--interval= -d|--differences? -x|--exec -t|--no-title -q|--equexit=", wraps=0),
    "sudo": Syntax(
        "-u|--user= -g|--group= -D|--chdir= -p|--prompt= -C|--close-from= -E", wraps=0, folder="-D"
    ),
    "doas": Syntax("-u= -C=", wraps=0),
    "strace": Syntax("-o|--output= -e= -p|--attach= -s|--string-limit= -E|--env= -u|--user= -P=", wraps=0),
    "ltrace": Syntax("-o|--output= -e= -p= -s= -l|--library=", wraps=0),
    "script": Syntax("-c|--command= -q|--quiet -e|--return", runs="-c"),
    "su": Syntax("-c|--command= -s|--shell= -l|--login", runs="-c"),
    **dict.fromkeys(("nohup", "setsid", "busybox", "prlimit", "unshare", "valgrind"), Syntax(wraps=0)),
    **dict.fromkeys(("chroot", "chrt", "taskset", "setarch"), Syntax(wraps=1)),
    # Builtins
    "command": Syntax("-p -v -V", wraps=0),
    "builtin": Syntax(wraps=0),
    "exec": Syntax("-a= -c -l", wraps=0),
    "read": Syntax("-a= -d= -i= -n= -N= -p= -t= -u= -r -s -e", ordered=True),
    "printf": Syntax("-v=", ordered=True),
    "wait": Syntax("-p= -n -f", ordered=True),
    "mapfile": _MAPFILE,
    "readarray": _MAPFILE,
    "compgen": Syntax("-C= -W= -F= -A= -G= -P= -S= -X= -o="),
    # Languages and build tools
    "python": Syntax(
        "-c= -m= -W= -X= -u -B -I -S -s -E -O -i -q -v -b -P -V|--version -h|--help",
        ordered=True,
        last="-c -m",
    ),
    "node": Syntax(
        "-e|--eval= -p|--print= -r|--require= --import= -c|--check -v|--version -i|--interactive",
        ordered=True,
    ),
    "perl": Syntax("-e|-E= -i? -I= -M? -n -p -l -a -w", ordered=True),
    "ruby": Syntax("-e= -i? -I= -r= -n -p -l -a -w", ordered=True),
    "gcc": _COMPILER,
    "g++": _COMPILER,
    "clang": _COMPILER,
    "java": Syntax("-cp|-classpath|--class-path= -jar", long_only=True),
    "go": Syntax("-C=", subcommands=True, long_only=True),
    "cargo": Syntax(f"{_VERBOSITY} -C= -Z= --config= --color= --offline --locked --frozen", subcommands=True),
    "make": Syntax(
        "-C|--directory= -f|--file|--makefile= -I|--include-dir= -j|--jobs? -l|--load-average? "
        "-o|--old-file= -W|--what-if= -E|--eval= -n|--dry-run|--just-print -B|--always-make "
        "-k|--keep-going -s|--silent|--quiet -i|--ignore-errors -e|--environment-overrides "
        "-w|--print-directory --no-print-directory",
        settings=True,
        subcommands=True,
        any_order=True,
    ),
    "pip": Syntax(
        f"{_VERBOSITY} --python= --log= --proxy= --retries= --timeout= --cert= --cache-dir= --trusted-host= "
        "--isolated --no-cache-dir --no-input --no-color --disable-pip-version-check -V|--version",
        subcommands=True,
    ),
    "pip install": Syntax(
        "-r|--requirement= -c|--constraint= -e|--editable= -U|--upgrade -i|--index-url= --extra-index-url= "
        "-f|--find-links= -t|--target= --user --no-deps --no-index --pre --break-system-packages",
        any_order=True,
    ),
    "npm": Syntax(
        "-g|--global -f|--force -y|--yes -s|--silent -D|--save-dev -S|--save -C|--prefix= -w|--workspace= "
        "--workspaces --registry= --loglevel= --cache= --userconfig= --offline -v|--version",
        subcommands=True,
        aliases="install|i|in|add|isntall uninstall|un|rm|r|remove|unlink test|t|tst run|run-script|rum|urn "
        "exec|x update|up|upgrade ls|list ci|clean-install publish|pub|publ|publi|publis view|v|info|show",
    ),
    "yarn": Syntax("--cwd= -s|--silent", subcommands=True),
    "pnpm": Syntax("-C|--dir= -F|--filter= -r|--recursive", subcommands=True, aliases="install|i remove|rm"),
    "uv": Syntax(f"{_VERBOSITY} --directory= --project= --offline", subcommands=True),
    "uv run": Syntax("--with= -p|--python= --extra= --group= --package= --env-file= -m|--module=", wraps=0),
    "poetry": Syntax(f"{_VERBOSITY} -C|--directory=", subcommands=True),
    "poetry run": Syntax(wraps=0),
    # Infrastructure
    "terraform": _TERRAFORM,
    "tofu": _TERRAFORM,
    "docker": Syntax(
        "-H|--host= -c|--context= --config= -l|--log-level= -D|--debug", subcommands=True, ordered=True
    ),
    "kubectl": Syntax(
        "-n|--namespace= --context= --kubeconfig= --cluster= -s|--server= --user= --token= --as= -v= "
        "-o|--output= -f|--filename= -l|--selector= -A|--all-namespaces --all",
        subcommands=True,
    ),
    "helm": Syntax("-n|--namespace= --kube-context= --kubeconfig= --debug", subcommands=True),
    "aws": Syntax("--profile= --region= --output= --endpoint-url= --query= --debug", subcommands=True),
    "gh": Syntax("-R|--repo=", subcommands=True),
    "systemctl": Syntax("-H|--host= -t|--type= -q|--quiet --user --now --no-pager", subcommands=True),
    "apt-get": Syntax("-y|--yes|--assume-yes -q|--quiet -o|--option= -t|--target-release=", subcommands=True),
    # Git
    "git": Syntax(
        "-C= -c= --git-dir= --work-tree= --namespace= --super-prefix= --config-env= --attr-source= "
        "--exec-path? --shallow-file= -p|--paginate -P|--no-pager --bare --no-optional-locks "
        "--no-replace-objects --literal-pathspecs --glob-pathspecs --noglob-pathspecs --icase-pathspecs "
        "-v|--version -h|--help",
        subcommands=True,
        ordered=True,
        aliases="add|stage",
        folder="-C",
    ),
    "git add": Syntax("-A|--all -f|--force -u|--update -p|--patch -n|--dry-run -v|--verbose", any_order=True),
    "git branch": Syntax(
        f"{_VERBOSITY} -d|--delete -f|--force -m|--move -c|--copy -a|--all -r|--remotes -l|--list "
        "-u|--set-upstream-to= --contains? --merged? --show-current",
        means="-D=-d,-f -M=-m,-f",
    ),
    "git checkout": Syntax(
        "-b= -B= -f|--force -p|--patch -q|--quiet -t|--track? -d|--detach --orphan= -m|--merge --ours "
        "--theirs --pathspec-from-file="
    ),
    "git switch": Syntax(
        "-c|--create= -C|--force-create= -f|--force|--discard-changes -d|--detach -q|--quiet"
    ),
    "git clean": Syntax("-f|--force -n|--dry-run -d -x -X -e|--exclude= -i|--interactive -q|--quiet"),
    "git commit": Syntax(
        f"{_MESSAGE} {_VERBOSITY} -a|--all -n|--no-verify --amend --author= --date= -C|--reuse-message= "
        "-c|--reedit-message= -t|--template= -s|--signoff -S|--gpg-sign? -u|--untracked-files? -e|--edit "
        "--no-edit --allow-empty --allow-empty-message --fixup= --squash= --trailer="
    ),
    "git config": Syntax("--global --system --local -f|--file= -l|--list --get --get-all --unset -e|--edit"),
    "git push": Syntax(
        f"{_VERBOSITY} -f|--force --force-with-lease? -d|--delete -u|--set-upstream -n|--dry-run --all "
        "--tags --mirror --prune --no-verify -o|--push-option= --repo= --receive-pack|--exec=",
        means="+=-f :=-d",
        runs="--receive-pack",
    ),
    **dict.fromkeys(
        ("git fetch", "git pull", "git ls-remote"),
        Syntax(f"{_VERBOSITY} -f|--force -p|--prune --all --depth= --upload-pack=", runs="--upload-pack"),
    ),
    "git clone": Syntax(
        f"{_VERBOSITY} -b|--branch= -o|--origin= -c|--config= --depth= -u|--upload-pack=", runs="-u"
    ),
    "git grep": Syntax(f"{_SEARCH} -O|--open-files-in-pager?", runs="-O"),
    "git log": Syntax(
        "-n|--max-count= -p|--patch -S= -G= --grep= --author= --since= --until= --output= --all"
    ),
    "git merge": Syntax(f"{_MESSAGE} {_VERBOSITY} -s|--strategy= -X|--strategy-option= --no-verify --abort"),
    "git rebase": Syntax("-i|--interactive -x|--exec= --onto= -s|--strategy= --abort --continue", runs="-x"),
    "git difftool": Syntax("-x|--extcmd= -t|--tool= -y|--no-prompt", runs="-x"),
    "git remote": Syntax("-v|--verbose", aliases="remove|rm"),
    "git reset": Syntax("--hard --soft --mixed --merge --keep -p|--patch -q|--quiet"),
    "git restore": Syntax("-S|--staged -W|--worktree -s|--source= -p|--patch", any_order=True),
    "git format-patch": Syntax("--stdout -o|--output-directory="),
    "dpkg": Syntax("-l|--list -L|--listfiles -s|--status -S|--search"),
    "git rm": Syntax("-r -f|--force --cached -n|--dry-run -q|--quiet", any_order=True),
    "git stash": Syntax(
        "-m|--message= -u|--include-untracked -a|--all -p|--patch -q|--quiet -k|--keep-index"
    ),
    "git tag": Syntax(f"{_MESSAGE} -d|--delete -f|--force -a|--annotate -l|--list -s|--sign -n?"),
    "git bisect run": Syntax(wraps=0),
    "git submodule": Syntax("-q|--quiet"),
    "git submodule foreach": Syntax("--recursive", wraps=0),
}
