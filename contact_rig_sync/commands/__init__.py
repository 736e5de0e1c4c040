"""What commands drive, and whether the robot follows them. Nothing here is slow to import."""
