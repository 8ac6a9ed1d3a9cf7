"""CSV and records: text to a `Table` of cells, then its columns to features and labels."""
