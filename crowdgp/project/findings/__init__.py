"""What a fit found. Each kind of answer has a module that gives its `sections` and its `FILES`."""
