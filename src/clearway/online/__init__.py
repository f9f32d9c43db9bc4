"""Jobs that call a server: the hackathon runner, and the server's benchmark."""
