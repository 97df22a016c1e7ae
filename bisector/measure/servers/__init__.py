"""A server is judged by its client. `served` is a conversation with both, as if they were one workload."""
