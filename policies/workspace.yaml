# The default: ordinary coding work goes on without a prompt. No network, no commits, no Terraform.
version: 1
extends: [core, git, python, node, make, c, protect]
commands:
  # Programs built or installed during the work. A copy of an unlisted program does not count.
  allow: [./**, /tmp/**]
files:
  write: ["**"]
tests:
  - {expect: allow, command: "sed -i s/a/b/ app.py && python -m pytest -q; git diff"}
  - {expect: allow, command: "make && ./build/app --check > out.log"}
  - {expect: allow, command: "export PATH=$PWD/bin:$PATH; LD_LIBRARY_PATH=. ./app"}
  - {expect: deny, command: "PATH=. ls"}
  - {expect: allow, command: "rm -rf build && mv a.txt b.txt"}
  - {expect: deny, command: "git commit -am done"}
  - {expect: deny, command: "git push"}
  - {expect: deny, command: "terraform apply"}
  - {expect: deny, command: "echo x >> .git/hooks/pre-commit"}
  - {expect: deny, write: vendor/lib/.git/config}
  - {expect: deny, write: .envrc}
  - {expect: deny, write: terraform.tfstate}
  - {expect: deny, host: example.com}
