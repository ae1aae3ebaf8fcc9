# Look and answer. Nothing in the workspace can change; /tmp is scratch space.
version: 1
extends: [inspect, git, protect]
tests:
  - {expect: allow, command: "git log -3 --stat && rg -n TODO | head"}
  - {expect: deny, command: "rm notes.txt"}
  - {expect: deny, command: "echo x > notes.txt"}
  - {expect: deny, command: "python3 script.py"}
  - {expect: deny, write: notes.txt}
  - {expect: deny, read: .env}
