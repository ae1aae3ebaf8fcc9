# executor run -p examples/tools/response-time/policy.yaml "What is the response time of https://example.com?"
version: 1
tools:
  file: tools.py
  allow: [get_response_time]
network:
  allow: [example.com, "127.0.0.1:8000"]
