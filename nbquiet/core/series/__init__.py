"""A group's numbers over time: outliers, the best trial, and the samples for a chart."""
