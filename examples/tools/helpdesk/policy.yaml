# executor run -p examples/tools/helpdesk/policy.yaml "Check nginx on web-02 and restart it if it is stopped."
version: 1
tools:
  file: tools.py
  allow: [list_servers, check_disk, check_service]
  ask: [restart_service]
