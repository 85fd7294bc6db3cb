"""What several formats share. No format imports another."""
