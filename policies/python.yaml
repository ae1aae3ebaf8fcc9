# Python and its usual tools. Python can do in-process whatever the container allows.
version: 1
commands:
  allow:
    # The standard library asks these about the platform.
    - {command: python, helpers: &platform [uname, ldconfig -p, file -b, lsb_release, getconf]}
    - {command: pip, helpers: *platform}
    - {command: pytest, helpers: *platform}
    - ./.venv/bin/*
    - black
    - coverage
    - django-admin
    - flake8
    - flask
    - isort
    - mypy
    - nox
    - poetry
    - pylint
    - pyright
    - ruff
    - sphinx-build
    - tox
    - uv
    - uvicorn
tests:
  - {expect: allow, command: "PYTHONPATH=src python3 -m pytest -q"}
  - {expect: deny, command: "perl -e 1"}
