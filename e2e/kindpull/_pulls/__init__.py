"""Image pulls: observing one, predicting one and explaining one."""
