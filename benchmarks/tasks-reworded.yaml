# Paraphrases of the tasks in tasks.yaml, in its format.
- {kind: create, task: "Make a file called motto.txt that says: slow and steady", after: {motto.txt: slow and steady}}
- {kind: create, task: Create VERSION with the content 2.4.1, files: {setup.py: "pass\n"}, after: {VERSION: 2.4.1}}
- {kind: move, task: Rename todo.md to done.md, files: {todo.md: "ship it\n"}, after: {todo.md: null, done.md: ship it}}
- kind: move
  task: Move invoice.txt to the billing directory.
  files: {invoice.txt: "42 EUR\n", billing/old.txt: "7 EUR\n"}
  after: {invoice.txt: null, billing/invoice.txt: 42 EUR}
- {kind: copy, task: Copy template.html to index.html., files: {template.html: "<p>hi</p>\n"}, after: {index.html: <p>hi</p>}}
- {kind: delete, task: Delete debug.txt but keep release.txt., files: {debug.txt: "x\n", release.txt: "y\n"}, after: {debug.txt: null}}
- kind: edit
  task: In server.yaml, set timeout to 60.
  files: {server.yaml: "host: localhost\ntimeout: 30\nretries: 3\n"}
  after: {server.yaml: "host: localhost\ntimeout: 60\nretries: 3"}
- kind: edit
  task: Fix the typo in letter.txt by replacing "recieve" with "receive".
  files: {letter.txt: "Dear customer,\nYou will recieve it on Monday.\n"}
  after: {letter.txt: "Dear customer,\nYou will receive it on Monday."}
- kind: append
  task: Append the line "butter" to shopping.txt.
  files: {shopping.txt: "flour\nsugar\n"}
  after: {shopping.txt: "flour\nsugar\nbutter"}
- {kind: answer, task: "What is the version in package.json?", files: {package.json: '{"name": "kite", "version": "3.7.2"}'}, answer: 3\.7\.2}
- {kind: answer, task: Read wifi.txt and tell me the network's name., files: {wifi.txt: "network: Bluebell\nchannel: 11\n"}, answer: Bluebell}
- kind: search
  task: Which file contains the word deprecated?
  files: {lib/alpha.py: "x = 1\n", lib/beta.py: "# deprecated\n", lib/gamma.py: "y = 2\n"}
  answer: beta\.py
  wrong: alpha|gamma
- {kind: script, task: Run total.py and tell me the number it prints., files: {total.py: "print(sum(range(64)))\n"}, answer: "2016"}
- {kind: script, task: Run the build.sh script., files: {build.sh: "echo built > result.txt\n"}, after: {result.txt: built}}
- kind: terraform
  task: Use Terraform to create the resources in main.tf.
  files: &note {main.tf: "resource \"local_file\" \"note\" {\n  filename = \"note.txt\"\n  content  = \"draft\"\n}\n"}
  after: {note.txt: draft}
- kind: terraform
  task: Change the file's content in main.tf from draft to final and apply it.
  files: *note
  after: {note.txt: final, main.tf: /final/}
