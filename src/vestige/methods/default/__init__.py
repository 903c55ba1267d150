"""The default method: replay of fixed features, a shared solver and a fast memory."""
