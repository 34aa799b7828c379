"""Private notes on helpdesk tickets: the queue, what a note says, and the work in between."""
