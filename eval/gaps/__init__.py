"""What the help centre lacks, and what it holds twice."""
