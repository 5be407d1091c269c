# test_kit.py runs these, as an application would.
collect_ignore = ["suites"]
