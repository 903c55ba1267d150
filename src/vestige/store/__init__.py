"""Storage, state and receipts."""
