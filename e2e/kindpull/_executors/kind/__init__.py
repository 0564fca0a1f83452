"""The executor that takes each step on a real cluster, and asks the real kubelet."""
