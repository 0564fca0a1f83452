apiVersion: v2
name: service-account
version: 1.0.0
description: A pod's own list hides its account's, and an account gets its secret too late.
