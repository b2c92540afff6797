"""Model versions, promotion and rollback, for any stream."""
