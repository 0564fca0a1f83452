"""The executor that works each step out, with no cluster. Tests hold it to the real one."""
