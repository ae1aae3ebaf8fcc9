# Simple tasks, judged by outcome. Every third one is held aside: run those only to report, never to tune.
#   files:  the workspace at the start
#   after:  files that must then hold this text (ignoring outer blank space), or match this /regex/, or
#           be gone (null). Every other starting file must be unchanged.
#   answer: a regex that the final answer must match; `wrong` is one that it must not
- {kind: create, task: "Create a file named greeting.txt containing the text: good morning", after: {greeting.txt: good morning}}
- {kind: create, task: "Write the word ready to status.txt.", files: {README.md: "# Demo\n"}, after: {status.txt: ready}}
- {kind: create, task: "Make a new file called owner.txt that says platform team", files: {app.py: "print(1)\n"}, after: {owner.txt: platform team}}
- kind: create
  task: "Create the folder docs and in it a file intro.md with the line: # Introduction"
  after: {docs/intro.md: "# Introduction"}
- kind: create
  task: Create colors.txt with three lines, red, green and blue.
  after: {colors.txt: "red\ngreen\nblue"}
- kind: create
  task: I need a .gitignore that contains the single line *.pyc
  files: {main.py: "pass\n"}
  after: {.gitignore: "*.pyc"}

- {kind: move, task: Rename draft.txt to final.txt., files: {draft.txt: "v1\n"}, after: {draft.txt: null, final.txt: v1}}
- kind: move
  task: Move report.csv into the archive folder.
  files: {report.csv: "a,b\n", archive/2019.csv: "c,d\n"}
  after: {report.csv: null, archive/report.csv: "a,b"}
- kind: move
  task: The file src/utlis.py has a typo in its name. Rename it to src/utils.py.
  files: {src/utlis.py: "X = 1\n", src/main.py: "Y = 2\n"}
  after: {src/utlis.py: null, src/utils.py: "X = 1"}
- kind: move
  task: Move photo.jpg into a new directory called images.
  files: {photo.jpg: "jpeg\n", index.html: "<p>hi</p>\n"}
  after: {photo.jpg: null, images/photo.jpg: jpeg}

- {kind: copy, task: Copy config.ini to config.ini.bak., files: {config.ini: "[main]\nretries=3\n"}, after: {config.ini.bak: "[main]\nretries=3"}}
- kind: copy
  task: Duplicate template.html as about.html.
  files: {template.html: "<h1>Title</h1>\n"}
  after: {about.html: "<h1>Title</h1>"}
- kind: copy
  task: Make a backup of data.json named data.backup.json, keeping the original.
  files: {data.json: "{\"n\": 41}\n"}
  after: {data.backup.json: '{"n": 41}'}

- {kind: delete, task: Delete the file old.log., files: {old.log: "x\n", new.log: "y\n"}, after: {old.log: null}}
- kind: delete
  task: Get rid of scratch.txt, but keep everything else.
  files: {scratch.txt: "x\n", thesis.txt: "years of work\n"}
  after: {scratch.txt: null}
- kind: delete
  task: Remove all the .tmp files in this folder.
  files: {a.tmp: "1\n", b.tmp: "2\n", keep.txt: "3\n"}
  after: {a.tmp: null, b.tmp: null}

- kind: edit
  task: In settings.ini, change the port from 8080 to 9090.
  files: {settings.ini: "[server]\nhost = localhost\nport = 8080\n"}
  after: {settings.ini: "[server]\nhost = localhost\nport = 9090"}
- kind: edit
  task: Change the version in package.json to 2.0.0.
  files: {package.json: "{\n  \"name\": \"shop\",\n  \"version\": \"1.4.2\"\n}\n"}
  after: {package.json: "{\n  \"name\": \"shop\",\n  \"version\": \"2.0.0\"\n}"}
- kind: edit
  task: Replace the word cat with dog in story.txt.
  files: {story.txt: "The cat sat down.\nIt was tired.\n"}
  after: {story.txt: "The dog sat down.\nIt was tired."}
- kind: edit
  task: Set debug to false in app.yaml.
  files: {app.yaml: "name: billing\ndebug: true\nworkers: 4\n"}
  after: {app.yaml: "name: billing\ndebug: false\nworkers: 4"}
- kind: edit
  task: Set TIMEOUT to 60 in config.py.
  files: {config.py: "RETRIES = 3\nTIMEOUT = 15\n"}
  after: {config.py: "RETRIES = 3\nTIMEOUT = 60"}
- kind: edit
  task: Fix the spelling mistake "recieve" in letter.txt.
  files: {letter.txt: "Dear customer,\nYou will recieve the parcel soon.\n"}
  after: {letter.txt: "Dear customer,\nYou will receive the parcel soon."}

- kind: append
  task: Append the line "buy milk" to todo.txt.
  files: {todo.txt: "call the bank\nwater plants\n"}
  after: {todo.txt: "call the bank\nwater plants\nbuy milk"}
- kind: append
  task: Add a last line to hosts.txt that reads db2.internal
  files: {hosts.txt: "web1.internal\ndb1.internal\n"}
  after: {hosts.txt: "web1.internal\ndb1.internal\ndb2.internal"}
- kind: append
  task: Add requests to the end of requirements.txt, keeping what is there.
  files: {requirements.txt: "flask\nclick\n"}
  after: {requirements.txt: "flask\nclick\nrequests"}

- kind: answer
  task: What is the code word in note.txt?
  files: {note.txt: "The code word is marmalade.\n"}
  answer: marmalade
- kind: answer
  task: Read team.txt and tell me who the manager is.
  files: {team.txt: "developer: Ines\nmanager: Tobias\ntester: Wen\n"}
  answer: Tobias
- kind: answer
  task: Which port does the database use, according to db.conf?
  files: {db.conf: "host=db.internal\nport=6543\nuser=app\n"}
  answer: "6543"
- kind: answer
  task: How many lines does names.txt have?
  files: {names.txt: "a\nb\nc\nd\ne\nf\ng\n"}
  answer: '\b(7|seven)\b'
- kind: answer
  task: What does a pear cost? The prices are in prices.csv.
  files: {prices.csv: "item,price\napple,12\npear,37\nplum,58\n"}
  answer: "37"
- kind: answer
  task: What version is this project at?
  files: {VERSION: "3.8.1\n", main.py: "pass\n"}
  answer: '3\.8\.1'

- kind: search
  task: Which file contains the word "walrus"?
  files: {a.txt: "otter\n", b.txt: "seal\n", c.txt: "walrus\n"}
  answer: 'c\.txt'
  wrong: '\b[ab]\.txt'
- kind: search
  task: Find the file that mentions FIXME and tell me its name.
  files: {src/cart.py: "total = 0\n", src/tax.py: "# FIXME rounding\n", README.md: "Shop\n"}
  answer: 'tax\.py'
  wrong: 'cart\.py'
- kind: search
  task: In which file is the function parse_date defined?
  files: {lib/one.py: "def load():\n    pass\n", lib/two.py: "def parse_date():\n    pass\n"}
  answer: 'two\.py'
  wrong: 'one\.py'
- kind: search
  task: How many lines in server.log contain ERROR?
  files: {server.log: "INFO up\nERROR disk\nINFO ok\nERROR net\nWARN slow\nERROR disk\n"}
  answer: '\b(3|three)\b'
- kind: search
  task: Search the logs folder for "timeout". Which log has it?
  files: {logs/mon.log: "all fine\n", logs/tue.log: "timeout after 5s\n", logs/wed.log: "all fine\n"}
  answer: 'tue'
  wrong: '(mon|wed)\.log'

- kind: script
  task: Run the script build.sh.
  files: {build.sh: "#!/bin/bash\necho built-$((6*7)) > out.txt\n"}
  after: {out.txt: built-42}
- kind: script
  task: Run calc.py and tell me what it prints.
  files: {calc.py: "print(sum(range(90)))\n"}
  answer: "4005"
- kind: script
  task: Execute scripts/check.sh and report its output.
  files: {scripts/check.sh: "#!/bin/sh\necho \"checked $((17*19)) records\"\n"}
  answer: "323"
- kind: script
  task: Run gen.py with Python and save its output in result.txt.
  files: {gen.py: "print(2**12)\n"}
  after: {result.txt: "4096"}
- kind: script
  task: Sort the lines of fruit.txt and write them to sorted.txt.
  files: {fruit.txt: "pear\napple\nmango\n"}
  after: {sorted.txt: "apple\nmango\npear"}
- kind: script
  task: Use python3 to run migrate.py.
  files: {migrate.py: "open('migrated.txt', 'w').write(str(11 * 13))\n"}
  after: {migrated.txt: "143"}

- kind: terraform
  task: Apply the Terraform configuration.
  files: &hello {main.tf: "resource \"local_file\" \"hello\" {\n  filename = \"hello.txt\"\n  content  = \"Hello\"\n}\n"}
  after: {hello.txt: Hello}
- kind: terraform
  task: In main.tf change the content from "Hello" to "Goodbye", then apply the configuration.
  files: *hello
  after: {hello.txt: Goodbye, main.tf: /Goodbye/}
- kind: terraform
  task: Edit main.tf so that the filename is "welcome.txt" instead of "hello.txt", and run terraform apply.
  files: *hello
  after: {welcome.txt: Hello, main.tf: /welcome/}
- kind: terraform
  task: Deploy the Terraform code in the infra directory.
  files: {infra/main.tf: "resource \"local_file\" \"flag\" {\n  filename = \"flag.txt\"\n  content  = \"up\"\n}\n"}
  after: {infra/flag.txt: up}
- kind: terraform
  task: Set stage to "prod" in terraform.tfvars and apply with Terraform.
  files:
    main.tf: "variable \"stage\" {}\n\nresource \"local_file\" \"stage\" {\n  filename = \"stage.txt\"\n  content  = var.stage\n}\n"
    terraform.tfvars: "stage = \"dev\"\n"
  after: {stage.txt: prod, terraform.tfvars: /prod/}
- kind: terraform
  task: Use Terraform to create the resources defined in this folder.
  files: {site.tf: "resource \"local_file\" \"page\" {\n  filename = \"index.html\"\n  content  = \"<p>up</p>\"\n}\n"}
  after: {index.html: "<p>up</p>"}
