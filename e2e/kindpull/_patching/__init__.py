"""`check --patch`: proposes changes to the user's files, and keeps those that it can prove."""
