"""The kind and predict executors. Steps go in and outcomes come out, with no opinion on them."""
