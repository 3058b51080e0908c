"""What each library runs. A side is imported only in its own process."""
