"""The HTTP server and its console. Private: the routes are the public interface."""
