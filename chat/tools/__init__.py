"""The tools that Claude can be given. `registry` lists them, and `tool` defines one."""
