"""Models and jobs, in SQLite or PostgreSQL."""
