# One-line faults, drawn at random from eight kinds of slip and kept if a test of the project then fails. The
# material is its authors': algorithms, toolz, inflection, pygorithm, boltons, cachetools, schedule, strsim, heck,
# OpenAI's HumanEval and InterCode-ALFA. No project is in both splits, apart from the last two sets.
- {split: tuning, source: "human-eval:6", bug: ["solution.py", 24, "x", "max_depth"], names_file: true}
- {split: tuning, source: "human-eval:20", bug: ["solution.py", 18, "distance", "idx"]}
- {split: tuning, source: "human-eval:25", bug: ["solution.py", 21, "n //= i", ""], names_file: true}
- {split: tuning, source: "human-eval:40", bug: ["solution.py", 23, "l[i] + l[j] + l[k] == 0", "l[i] + l[j] + l[k] != 0"]}
- {split: tuning, source: "human-eval:59", bug: ["solution.py", 19, "j", "n"], names_file: true}
- {split: tuning, source: "human-eval:73", bug: ["solution.py", 15, "arr", "ans"]}
- {split: tuning, source: "pypi:algorithms==1.0.1", bug: ["algorithms/searching/first_occurrence.py", 36, "low == high", "low != high"], names_file: true,
   check: python3 -m pytest -q tests/test_searching.py}
- {split: tuning, source: "pypi:algorithms==1.0.1", bug: ["algorithms/searching/ternary_search.py", 42, "key", "mid1"],
   check: python3 -m pytest -q tests/test_searching.py}
- {split: tuning, source: "pypi:algorithms==1.0.1", bug: ["algorithms/dynamic_programming/edit_distance.py", 33, "word_a", "length_a"], names_file: true,
   check: python3 -m pytest -q tests/test_dynamic_programming.py}
- {split: tuning, source: "pypi:algorithms==1.0.1", bug: ["algorithms/dynamic_programming/egg_drop.py", 44, "range(2, n + 1)", "range(n + 1, 2)"],
   check: python3 -m pytest -q tests/test_dynamic_programming.py}
- {split: tuning, source: "pypi:toolz==1.2.0", bug: ["toolz/itertoolz.py", 401, "tail(1, seq)", "tail(seq, 1)"], names_file: true,
   check: python3 -m pytest -q toolz/tests/test_itertoolz.py}
- {split: tuning, source: "pypi:toolz==1.2.0", bug: ["toolz/itertoolz.py", 747, "lo + hi", "lo - hi"],
   check: python3 -m pytest -q toolz/tests/test_itertoolz.py}
- {split: tuning, source: "pypi:inflection==0.6.1", bug: ["inflection/__init__.py", 405, "normalized.encode('ascii', 'ignore')", "normalized.encode('ignore', 'ascii')"], names_file: true}
- {split: aside, source: "pypi:pygorithm==1.0.4", bug: ["pygorithm/sorting/merge_sort.py", 24, "a.remove(a[0])", ""],
   check: python3 -m pytest -q tests/test_sorting.py}
- {split: aside, source: "pypi:pygorithm==1.0.4", bug: ["pygorithm/sorting/counting_sort.py", 30, "max_value + 1", "max_value"], names_file: true,
   check: python3 -m pytest -q tests/test_sorting.py}
- {split: aside, source: "pypi:pygorithm==1.0.4", bug: ["pygorithm/sorting/quick_sort.py", 24, "sort(left) + middle + sort(right)", "sort(left) - middle + sort(right)"],
   check: python3 -m pytest -q tests/test_sorting.py}
- {split: aside, source: "pypi:boltons==26.2.0", bug: ["boltons/iterutils.py", 351, "itertools.islice(src_iter, size)", "itertools.islice(size, src_iter)"], names_file: true,
   check: python3 -m pytest -q tests/test_iterutils.py}
- {split: aside, source: "pypi:boltons==26.2.0", bug: ["boltons/iterutils.py", 1270, "list(new_items)", "new_items"],
   check: python3 -m pytest -q tests/test_iterutils.py}
- {split: aside, source: "pypi:boltons==26.2.0", bug: ["boltons/strutils.py", 693, "prev_end <= start", "prev_end < start"], names_file: true,
   check: python3 -m pytest -q tests/test_strutils.py}
- {split: aside, source: "pypi:cachetools==7.3.5", bug: ["src/cachetools/__init__.py", 609, "link is not None and time < link.expires", "link is not None"],
   check: PYTHONPATH=src python3 -m pytest -q tests/test_lru.py tests/test_lfu.py tests/test_ttl.py tests/test_fifo.py}
- {split: aside, source: "pypi:cachetools==7.3.5", bug: ["src/cachetools/__init__.py", 355, "order", "value"], names_file: true,
   check: PYTHONPATH=src python3 -m pytest -q tests/test_lru.py tests/test_lfu.py tests/test_ttl.py tests/test_fifo.py}
- {split: aside, source: "pypi:schedule==1.2.2", bug: ["schedule/__init__.py", 298, "job_func_name + \"(\"", "job_func_name - \"(\""]}
- {split: tuning, source: "crate:strsim@0.11.1", bug: [src/lib.rs, 253, "distance_b + 1", distance_b], check: cargo test -q --lib --offline}
- {split: aside, source: "crate:heck@0.5.0", bug: [src/lib.rs, 126, next_i, i], check: cargo test -q --lib --offline}
- {split: tuning, source: "human-eval:9"}
- {split: aside, source: "human-eval:57"}
- {split: aside, source: "human-eval:96"}
# The Terraform faults are model-written.
- split: tuning
  task: Make the configuration valid.
  check: terraform validate -no-color
  files: {main.tf: "variable \"region\" {\n  default = \"north\"\n}\n\noutput \"place\" {\n  value = upper(var.regions)\n}\n"}
- split: aside
  task: Terraform rejects this. Fix it.
  check: terraform validate -no-color
  files: {main.tf: "locals {\n  names = [\"a\", \"b\"]\n}\n\nresource \"terraform_data\" \"each\" {\n  for_each = local.names\n  input    = each.key\n}\n"}
- {split: tuning, source: "icalfa:3"}
- {split: aside, source: "icalfa:42"}
- {split: aside, source: "icalfa:132"}
