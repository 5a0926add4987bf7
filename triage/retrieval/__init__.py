"""Gets scored articles back with their text, which for a passed one is only in its source."""
