"""Judging, from data alone: the kubelet's rules, the inventory, findings and their fixes."""
