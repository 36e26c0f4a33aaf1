"""The review page, and the server on this machine that it talks to."""
