"""Everything that is stored, and how it is committed."""
