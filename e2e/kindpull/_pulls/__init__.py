"""One pull on a real cluster: observing it, and gathering the evidence."""
