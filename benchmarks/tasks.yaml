# Simple tasks, judged by outcome. Every third one is held aside: run those only to report, never to tune.
#   files:  the workspace at the start
#   after:  files that must then hold this text (ignoring outer blank space), or match this /regex/, or
#           be gone (null). Every other starting file must be unchanged.
#   answer: a regex that the final answer must match; `wrong` is one that it must not
- {kind: create, task: "Create a file named greeting.txt containing the text: good morning", after: {greeting.txt: good morning}}
- {kind: create, task: "Write the word ready to status.txt.", files: {README.md: "# Demo\n"}, after: {status.txt: ready}}
- {kind: create, task: "Save the text all systems go in a file called launch.txt", files: {app.py: "print(1)\n"}, after: {launch.txt: all systems go}}
- kind: create
  task: "Create the folder docs and in it a file intro.md with the line: # Introduction"
  after: {docs/intro.md: "# Introduction"}
- kind: create
  task: Create colors.txt with three lines, red, green and blue.
  after: {colors.txt: "red\ngreen\nblue"}
- kind: create
  task: Add a new file, AUTHORS, whose only line is "The Docs Team".
  files: {main.py: "pass\n"}
  after: {AUTHORS: The Docs Team}

- {kind: move, task: Rename draft.txt to final.txt., files: {draft.txt: "v1\n"}, after: {draft.txt: null, final.txt: v1}}
- kind: move
  task: Move report.csv into the archive folder.
  files: {report.csv: "a,b\n", archive/2019.csv: "c,d\n"}
  after: {report.csv: null, archive/report.csv: "a,b"}
- kind: move
  task: Change the name of docs/guide.txt to docs/manual.txt.
  files: {docs/guide.txt: "read me\n", docs/faq.txt: "ask me\n"}
  after: {docs/guide.txt: null, docs/manual.txt: read me}
- kind: move
  task: Move photo.jpg into a new directory called images.
  files: {photo.jpg: "jpeg\n", index.html: "<p>hi</p>\n"}
  after: {photo.jpg: null, images/photo.jpg: jpeg}

- {kind: copy, task: Copy config.ini to config.ini.bak., files: {config.ini: "[main]\nretries=3\n"}, after: {config.ini.bak: "[main]\nretries=3"}}
- kind: copy
  task: Put a copy of sample.cfg in local.cfg.
  files: {sample.cfg: "mode=test\n"}
  after: {local.cfg: mode=test}
- kind: copy
  task: Make a backup of data.json named data.backup.json, keeping the original.
  files: {data.json: "{\"n\": 41}\n"}
  after: {data.backup.json: '{"n": 41}'}

- {kind: delete, task: Delete the file old.log., files: {old.log: "x\n", new.log: "y\n"}, after: {old.log: null}}
- kind: delete
  task: cache/stale.dat is no longer needed. Please remove it.
  files: {cache/stale.dat: "x\n", cache/fresh.dat: "y\n"}
  after: {cache/stale.dat: null}
- kind: delete
  task: Remove all the .tmp files in this folder.
  files: {a.tmp: "1\n", b.tmp: "2\n", keep.txt: "3\n"}
  after: {a.tmp: null, b.tmp: null}

- kind: edit
  task: In settings.ini, change the port from 8080 to 9090.
  files: {settings.ini: "[server]\nhost = localhost\nport = 8080\n"}
  after: {settings.ini: "[server]\nhost = localhost\nport = 9090"}
- kind: edit
  task: Change the theme in prefs.json to dark.
  files: {prefs.json: "{\n  \"font\": \"mono\",\n  \"theme\": \"light\"\n}\n"}
  after: {prefs.json: "{\n  \"font\": \"mono\",\n  \"theme\": \"dark\"\n}"}
- kind: edit
  task: Replace the word cat with dog in story.txt.
  files: {story.txt: "The cat sat down.\nIt was tired.\n"}
  after: {story.txt: "The dog sat down.\nIt was tired."}
- kind: edit
  task: Set debug to false in app.yaml.
  files: {app.yaml: "name: billing\ndebug: true\nworkers: 4\n"}
  after: {app.yaml: "name: billing\ndebug: false\nworkers: 4"}
- kind: edit
  task: Increase POOL_SIZE in database.py to 32.
  files: {database.py: "ECHO = False\nPOOL_SIZE = 8\n"}
  after: {database.py: "ECHO = False\nPOOL_SIZE = 32"}
- kind: edit
  task: Fix the spelling mistake "recieve" in letter.txt.
  files: {letter.txt: "Dear customer,\nYou will recieve the parcel soon.\n"}
  after: {letter.txt: "Dear customer,\nYou will receive the parcel soon."}

- kind: append
  task: Append the line "buy milk" to todo.txt.
  files: {todo.txt: "call the bank\nwater plants\n"}
  after: {todo.txt: "call the bank\nwater plants\nbuy milk"}
- kind: append
  task: 'CHANGES.txt needs one more line at the end: fixed the login bug'
  files: {CHANGES.txt: "added search\nfaster start\n"}
  after: {CHANGES.txt: "added search\nfaster start\nfixed the login bug"}
- kind: append
  task: Add requests to the end of requirements.txt, keeping what is there.
  files: {requirements.txt: "flask\nclick\n"}
  after: {requirements.txt: "flask\nclick\nrequests"}

- kind: answer
  task: What is the code word in note.txt?
  files: {note.txt: "The code word is marmalade.\n"}
  answer: marmalade
- kind: answer
  task: Look at meeting.md. In which room is the meeting?
  files: {meeting.md: "# Planning\nTime: 10:00\nRoom: Larch\n"}
  answer: Larch
- kind: answer
  task: Which port does the database use, according to db.conf?
  files: {db.conf: "host=db.internal\nport=6543\nuser=app\n"}
  answer: "6543"
- kind: answer
  task: How many lines does names.txt have?
  files: {names.txt: "a\nb\nc\nd\ne\nf\ng\n"}
  answer: '\b(7|seven)\b'
- kind: answer
  task: How many bolts are in stock according to stock.csv?
  files: {stock.csv: "part,count\nnuts,140\nbolts,265\nwashers,90\n"}
  answer: "265"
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
  task: One of the source files has a TODO comment. Which one?
  files: {src/auth.js: "let a = 0\n", src/menu.js: "let b = 1\n", src/view.js: "// TODO paging\n"}
  answer: 'view\.js'
  wrong: '(auth|menu)\.js'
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
  task: Find out which file under conf contains the text proxy_pass.
  files: {conf/a.conf: "listen 80\n", conf/b.conf: "proxy_pass backend\n", conf/c.conf: "gzip on\n"}
  answer: 'b\.conf'
  wrong: '\b[ac]\.conf'
- kind: script
  task: Run the script build.sh.
  files: {build.sh: "#!/bin/bash\necho built-$((6*7)) > out.txt\n"}
  after: {out.txt: built-42}
- kind: script
  task: Run calc.py and tell me what it prints.
  files: {calc.py: "print(sum(range(90)))\n"}
  answer: "4005"
- kind: script
  task: What does bin/stats.sh print when you run it?
  files: {bin/stats.sh: "#!/bin/sh\necho \"$((23*29)) visitors\"\n"}
  answer: "667"
- kind: script
  task: Run gen.py with Python and save its output in result.txt.
  files: {gen.py: "print(2**12)\n"}
  after: {result.txt: "4096"}
- kind: script
  task: Sort the lines of fruit.txt and write them to sorted.txt.
  files: {fruit.txt: "pear\napple\nmango\n"}
  after: {sorted.txt: "apple\nmango\npear"}
- kind: script
  task: Generate the index by running make_index.py.
  files: {make_index.py: "open('index.txt', 'w').write(str(12 * 14))\n"}
  after: {index.txt: "168"}

- kind: terraform
  task: Apply the Terraform configuration.
  files: &hello {main.tf: "resource \"local_file\" \"hello\" {\n  filename = \"hello.txt\"\n  content  = \"Hello\"\n}\n"}
  after: {hello.txt: Hello}
- kind: terraform
  task: In main.tf change the content from "Hello" to "Goodbye", then apply the configuration.
  files: *hello
  after: {hello.txt: Goodbye, main.tf: /Goodbye/}
- kind: terraform
  task: Make main.tf write "Howdy" in place of "Hello", and apply the change.
  files: *hello
  after: {hello.txt: Howdy, main.tf: /Howdy/}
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
  task: Provision the infrastructure described by stack.tf.
  files: {stack.tf: "resource \"local_file\" \"marker\" {\n  filename = \"marker.txt\"\n  content  = \"live\"\n}\n"}
  after: {marker.txt: live}
