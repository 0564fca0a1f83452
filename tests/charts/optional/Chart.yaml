apiVersion: v2
name: optional
version: 1.0.0
description: A CronJob that is not due, and a component that is off by default.
