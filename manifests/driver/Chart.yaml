apiVersion: v2
name: driver
description: A stand-in for a GPU driver, with switches for the faults that real ones have shipped
version: 1.0.0
