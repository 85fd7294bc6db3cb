"""What the readers of the engines' networks share."""
