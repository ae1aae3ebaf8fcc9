# executor run -p examples/tools/city/policy.yaml "Pick a random city, then look it up."
version: 1
tools:
  file: tools.py
  allow: [pick_city, look_up_city]
