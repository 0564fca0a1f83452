"""`kindpull audit` judges the pods of a live cluster or of a dump by the kubelet's rules."""
