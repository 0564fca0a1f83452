"""`kindpull audit`: the pods of a live cluster or of a dump, judged by the kubelet's rules."""
