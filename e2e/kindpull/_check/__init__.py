"""`kindpull check`: one plan for a release, and two executors of it, kind and predict."""
