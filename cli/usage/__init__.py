"""The commands and their options, by the panels of `--help`. Each imports its work when it runs, to start at once."""
