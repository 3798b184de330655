"""Any thread that writes output runs these hooks. They queue it for the worker, and fold nothing."""
