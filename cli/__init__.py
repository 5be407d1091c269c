"""The `tellwell` command, which wires the other parts together."""
