"""What votes and solved tickets teach, and the replies that were approved. Private."""
