"""Running retrains: the queue's worker, its child process, and the result in words."""
