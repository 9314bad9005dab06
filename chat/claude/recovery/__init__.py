"""What to do when the API refuses a request: find the cause, then the smallest remedy."""
